// What a kernel family gives the rest of the library: its calls, which know their physical model,
// and its ops, which say how a measurement table's rows are read and fitted.
#pragma once

#include <compare>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/estimate.hpp"
#include "base/io/row_reader.hpp"
#include "kernels/physics.hpp"
#include "kernels/tables/correction.hpp"

namespace rackcast::kernels {

struct Op;

/// One launch of a kernel, with all of its sizes.
struct Call {
  virtual ~Call() = default;

  /// The physical model.
  virtual Timing time_on(const Chip& chip, const Parameters& p) const = 0;
  /// The call's place on each of the correction's axes.
  virtual Coordinates coordinates(const Timing& timing) const = 0;
};

/// One op on one chip, ready to price calls: a physical model times a correction.
struct Estimator {
  const Op* op;  ///< That of the table, which may be a donor's.
  Chip chip;
  Parameters parameters;
  Correction correction;
  Standing standing = Standing::calibrated;  ///< Inside the fitted range.
  /// Off for a user's own measurements, which outrank a datasheet that may be a guess.
  bool keeps_to_roofline = true;
  /// Of a user's table: the shipped kernel that it stands in for.
  std::shared_ptr<const struct Replaced> replaced;

  /// The call's time in a server.
  Estimate served(const Call& call) const;
  /// The call's time as a row of `timed` in a measurement table.
  Estimate measured(const Op& timed, const Call& call) const;
};

struct Replaced {
  Estimator shipped;
  /// The same at the user's rates, for shapes outside the user's table. Unset where it would rest
  /// on a datasheet alone.
  std::optional<Estimator> rescaled;
  /// No time is a smaller share of the shipped one than the fastest row's was.
  double fastest = 1;
};

/// The rows that are fitted together. Keys sort by their ops' order in `all_ops`.
struct TableKey {
  const Op* op = nullptr;
  std::string gpu;  ///< As `key_name` gives it, like the engine.
  std::string engine;
  Precision dtype = Precision::bf16;
  Precision kv = Precision::bf16;
  int variant = 0;  ///< An index into the op's `variants`.

  auto operator<=>(const TableKey&) const = default;
};

/// A row of a measurement table. Its op reads the call from the family's own columns.
struct Row : RowReader {
  using RowReader::RowReader;

  int size(std::string_view name, std::optional<int> absent = {}, int low = 1) const {
    return static_cast<int>(integer(name, low, 1'000'000'000, absent));
  }

  TableKey key;
  const Accelerator* gpu = nullptr;
};

/// A row, as its op reads it.
struct Measurement {
  std::unique_ptr<Call> call;
  /// Shared by the rows of one shape, which cross-validation leaves out together.
  std::uint64_t shape_id = 0;
  /// Another kernel runs first, whose fixed time a fit cannot tell from `launch`.
  bool hides_launch = false;
  double latency = 0;  ///< In microseconds. A fit fills it in.
};

/// A parameter that an op's fit moves, on a log scale. It stays near `start` where rows say little.
struct FreeParameter {
  std::string_view name;
  double start;
  double low;
  double high;
  std::size_t own = 0;  ///< Its place in `Parameters::own`, unless it is a `field` that all share.
  double Parameters::*field = nullptr;

  auto& in(auto& parameters) const {
    return field != nullptr ? parameters.*field : parameters.own[own];
  }
};

/// A value of the measurement tables' `op` column.
struct Op {
  std::string_view name;
  /// Also sets the row's `key.variant`, where the op has variants.
  Measurement (*read)(Row& row);
  std::vector<FreeParameter> free;
  CorrectionLayout layout;
  /// Another op of the family, whose tables price this one's calls when it has none of its own.
  std::string_view donor;
  /// The values of the parameters that are not free.
  Parameters held;
  /// The kernels within the op, which get a table each. Empty where there is one.
  std::vector<std::string_view> variants;
  /// How unlike two variants are, where some are nearer than others.
  double (*variant_gap)(int a, int b) = [](int, int) { return 0.5; };
  /// The rows time projections too, so that their correction is not the kernel's own.
  bool whole_block = false;
  bool needs_dtype = true;
  /// False where a measured chip's other tables show enough to count the op as calibrated.
  bool needs_table = true;
  /// Calls that show the chip's own rates, for the ops whose rows do; others may show only that a
  /// kernel is better or worse. They lie within `range` of each of the op's axes.
  std::vector<Measurement> (*chip_probes)(const Correction& range, Precision dtype) = nullptr;
  std::size_t index = 0;  ///< In `all_ops`.

  Parameters starting_parameters() const;
};

inline constexpr std::size_t most_variants = 10;

const std::vector<Op>& all_ops();
/// Null for an unknown name.
const Op* find_op(std::string_view name);

std::uint64_t hash_sizes(std::initializer_list<double> sizes);

}  // namespace rackcast::kernels

/// A `FreeParameter` named as its field.
#define RACKCAST_FREE(field, start, low, high)                           \
  ::rackcast::kernels::FreeParameter {                                   \
    #field, start, low, high, 0, &::rackcast::kernels::Parameters::field \
  }
