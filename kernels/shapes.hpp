#pragma once

#include "kernels/families.hpp"
