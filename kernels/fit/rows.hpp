// Reads a row of a kernel measurement table as the call that it timed.
#pragma once

#include <map>
#include <optional>

#include "base/io/table.hpp"
#include "kernels/fitted_table.hpp"

namespace rackcast::kernels {

struct Row {
  TableKey key;
  const Accelerator* gpu = nullptr;
  Call call;
};

/// Turns the names in a `gpu` column into accelerators, which live as long as it does.
class GpuNames {
 public:
  /// `given` serves its own name, its preset's, and any name that nothing else serves. Next come
  /// the accelerators recorded in `fitted`, then the presets.
  GpuNames(std::optional<Accelerator> given, const Value& fitted);

  /// Null for a name that nothing serves.
  const Accelerator* find(const std::string& name);
  /// The datasheet behind each name found so far, as a profile records them.
  Value datasheets() const;

 private:
  std::optional<Accelerator> given_;
  const Value& fitted_;
  std::map<std::string, std::optional<Accelerator>> known_;
};

/// Every failure is an InputError at the cell.
class RowReader {
 public:
  RowReader(const Table& table, GpuNames& gpus);

  Row read(std::size_t row);
  /// In microseconds; nothing where the cell is empty.
  std::optional<double> latency(std::size_t row);

 private:
  std::optional<std::size_t> find_column(std::string_view name);
  std::size_t column(std::string_view name);
  /// Empty where the table has no such column.
  std::string_view text(std::string_view name);
  [[noreturn]] void fail(std::string_view name, const std::string& message);
  int size(std::string_view name, std::optional<int> absent = std::nullopt, int low = 1);
  bool flag(std::string_view name, bool absent);
  Precision precision(std::string_view name);

  Call read_call(Row& row);
  Gemm read_gemm(const TableKey& key);
  GqaShape read_gqa(TableKey& key);
  Routing read_routing();
  ExpertCall read_experts(TableKey& key);
  int read_sparse_variant();
  template <typename Shape>
  Call read_attention(Op op, const Shape& shape, std::optional<Block> block = std::nullopt);

  const Table& table_;
  GpuNames& gpus_;
  std::map<std::string_view, std::optional<std::size_t>> columns_;
  std::size_t row_ = 0;
};

}  // namespace rackcast::kernels
