// Libraries that a cluster may lack, and that are therefore opened at run time.
#pragma once

namespace rackcast::bench {

/// Null where the library or the function is missing.
void* find_symbol(const char* library, const char* name);

}  // namespace rackcast::bench
