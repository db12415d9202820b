// Takes the place of ../workbook.cpp in a build without libxlsxwriter.
#include "sim/report/size/size_report.hpp"

namespace rackcast {

std::string size_xlsx(const SizeResult& /*result*/) {
  throw std::runtime_error(
      "this rackcast was built without libxlsxwriter and cannot write workbooks; use --html or "
      "--format csv, or install the library and build again");
}

}  // namespace rackcast
