// The files that a scenario's document names, and what of it may be handed to others.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/io/files.hpp"
#include "base/value.hpp"

namespace rackcast {

/// Every file that some text of the document names, whether or not a command reads it.
std::vector<std::string> named_files(const Value& document);

/// While it lives, `files` gains each one that this thread reads.
ReadWatch note_reads(std::set<std::string>& files);
/// Changes with the document and with the files' names and contents.
std::string fingerprint_of(const Value& document, const std::set<std::string>& files);

/// With each relative path made relative to the folder of `file`, where the document is to stand.
/// An absolute path stays as the user wrote it.
Value relocated(const Value& document, const std::string& file);

/// Without what a calibration discovered, which names each host.
Value without_hosts(const Value& document);
/// Also without what only `size` reads, which holds the quotes.
Value without_private_parts(const Value& document);

}  // namespace rackcast
