#include "base/math/histogram.hpp"

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

namespace rackcast {

void Histogram::add(double value, std::int64_t weight) {
  count_ += weight;
  sum_ += value * static_cast<double>(weight);
  max_ = std::max(max_, value);
  if (buckets_.empty() && samples_.size() < exact_limit_) {
    samples_.push_back({value, weight});
    sorted_ = false;
    return;
  }
  if (!samples_.empty()) fold_samples();
  add_to_bucket(value, weight);
}

void Histogram::merge(const Histogram& other) {
  count_ += other.count_;
  sum_ += other.sum_;
  max_ = std::max(max_, other.max_);
  if (buckets_.empty() && other.buckets_.empty() &&
      samples_.size() + other.samples_.size() <= exact_limit_) {
    const auto added =
        samples_.insert(samples_.end(), other.samples_.begin(), other.samples_.end());
    sorted_ = sorted_ && other.sorted_;
    if (sorted_) std::ranges::inplace_merge(samples_, added, {}, &Sample::value);
    return;
  }
  fold_samples();
  for (const Sample& sample : other.samples_) add_to_bucket(sample.value, sample.weight);
  for (int index = 0; index < std::ssize(other.buckets_); ++index) {
    const Mass& added = other.buckets_[index];
    if (added.weight == 0) continue;
    Mass& mass = bucket(other.first_bucket_ + index);
    mass.sum += added.sum;
    mass.weight += added.weight;
  }
}

void Histogram::fold_samples() {
  for (const Sample& sample : samples_) add_to_bucket(sample.value, sample.weight);
  samples_ = std::vector<Sample>();
}

inline Histogram::Mass& Histogram::bucket(int index) {
  if (static_cast<std::size_t>(index - first_bucket_) >= buckets_.size()) make_room_for(index);
  return buckets_[index - first_bucket_];
}

void Histogram::make_room_for(int index) {
  const int octave = 1 << bucket_bits_;
  if (buckets_.empty()) first_bucket_ = index;
  if (index < first_bucket_) {
    const int added = first_bucket_ - index + octave;
    buckets_.insert(buckets_.begin(), added, {});
    first_bucket_ -= added;
  }
  if (index - first_bucket_ >= std::ssize(buckets_))
    buckets_.resize(index - first_bucket_ + octave);
}

/// A bucket is a double's exponent and its first mantissa bits, and stands for its own mean.
inline void Histogram::add_to_bucket(double value, std::int64_t weight) {
  constexpr int mantissa_bits = 52;
  constexpr double smallest = 1e-9;
  Mass& mass = bucket(static_cast<int>(std::bit_cast<std::uint64_t>(std::max(value, smallest)) >>
                                       (mantissa_bits - bucket_bits_)));
  mass.sum += value * static_cast<double>(weight);
  mass.weight += weight;
}

std::int64_t Histogram::count_above(double value) const {
  std::int64_t above = 0;
  for (const Sample& sample : samples_) above += sample.value > value ? sample.weight : 0;
  for (const Mass& mass : buckets_)
    above += mass.sum > value * static_cast<double>(mass.weight) ? mass.weight : 0;
  return above;
}

double Histogram::order_statistic(std::int64_t rank) const {
  if (count_ == std::ssize(samples_) && rank < count_) return samples_[rank].value;
  for (const Sample& sample : samples_) {
    rank -= sample.weight;
    if (rank < 0) return sample.value;
  }
  for (const Mass& mass : buckets_) {
    rank -= mass.weight;
    if (rank < 0) return std::min(max_, mass.sum / static_cast<double>(mass.weight));
  }
  return max_;
}

double Histogram::quantile(double share) const {
  if (!sorted_) {
    boost::sort::pdqsort_branchless(
        samples_.begin(), samples_.end(),
        [](const Sample& a, const Sample& b) { return a.value < b.value; });
  }
  sorted_ = true;
  const double position = share * static_cast<double>(count_ - 1);
  const double below = std::floor(position);
  const double low = order_statistic(static_cast<std::int64_t>(below));
  if (position == below) return low;
  return low + (position - below) * (order_statistic(static_cast<std::int64_t>(below) + 1) - low);
}

}  // namespace rackcast
