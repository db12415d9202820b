// A distribution in bounded memory: exact while it is small, within 0.4% after that.
#pragma once

#include <cstdint>
#include <vector>

namespace rackcast {

class Histogram {
 public:
  /// Distinct entries kept exactly before they are folded into buckets.
  static constexpr std::size_t default_exact_limit = 1 << 15;

  /// An octave has 2^`bucket_bits` buckets, and starts at a power of two.
  explicit Histogram(std::size_t exact_limit = default_exact_limit, int bucket_bits = 8)
      : exact_limit_(exact_limit), bucket_bits_(bucket_bits) {}

  /// `value` is not negative.
  void add(double value, std::int64_t weight = 1);
  /// `other` has buckets of the same width.
  void merge(const Histogram& other);

  std::int64_t count() const { return count_; }
  double mean() const { return sum_ / static_cast<double>(count_); }
  double max() const { return max_; }
  /// Linear interpolation between order statistics, as NumPy's default. Needs a sample.
  double quantile(double share) const;
  /// The samples above `value`, to within a bucket.
  std::int64_t count_above(double value) const;

 private:
  struct Mass {
    double sum = 0;
    std::int64_t weight = 0;
  };
  struct Sample {
    double value = 0;
    std::int64_t weight = 0;
  };

  Mass& bucket(int index);
  void make_room_for(int index);
  void add_to_bucket(double value, std::int64_t weight);
  void fold_samples();
  double order_statistic(std::int64_t rank) const;

  std::size_t exact_limit_;
  int bucket_bits_;
  mutable std::vector<Sample> samples_;  ///< Sorted on the first query.
  mutable bool sorted_ = true;
  std::vector<Mass> buckets_;
  int first_bucket_ = 0;
  std::int64_t count_ = 0;
  double sum_ = 0;
  double max_ = 0;
};

}  // namespace rackcast
