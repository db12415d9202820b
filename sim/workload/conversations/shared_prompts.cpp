// The prompts form a tree. It is built from the last row backwards, so that a conversation's
// surviving text is one strand, and what it drops on the way hangs from that as dead ends.
#include "sim/workload/conversations/shared_prompts.hpp"

#include <algorithm>
#include <unordered_map>

#include "base/math/random.hpp"

namespace rackcast {
namespace {

/// A prompt that shrinks to less than this share of the one before it has been compacted.
constexpr double least_continuing_share = 0.9;

/// The first `tokens` of a strand's text and of all before it.
struct TextEnd {
  int strand = -1;
  std::int32_t tokens = 0;
};

/// Text without a branch.
struct Strand {
  TextEnd start;
  std::int64_t session = 0;                        ///< Of the last prompt that has it.
  std::int32_t least_later = most_request_tokens;  ///< Where that session's later prompts leave it.
  std::int32_t common_end = 0;                     ///< Up to which other sessions have it.
  std::int32_t seen_end = 0;
  /// A cache keeps or drops a piece from its end, so text of different ages is cut apart.
  std::vector<std::int32_t> cuts;
  BlockHashes ids;
};

class PromptTree {
 public:
  TextEnd add_hashed(const TraceRow& row, std::span<const std::uint64_t> ids, int block_tokens) {
    ids = ids.first(std::min<std::size_t>(ids.size(), ceil_div(row.input_tokens, block_tokens)));
    TextEnd end;
    while (!ids.empty()) {
      const std::uint64_t place = mix_bits(mix_bits(end.strand + 1) + end.tokens);
      const auto [child, is_new] = children_.try_emplace(place ^ mix_bits(ids[0]), strands_.size());
      if (is_new)
        strands_.push_back({.start = end, .session = row.session, .ids = {ids.begin(), ids.end()}});
      const auto same = std::ranges::mismatch(ids, strands_[child->second].ids).in1 - ids.begin();
      end = {child->second, static_cast<std::int32_t>(std::min<std::int64_t>(
                                end.tokens + same * block_tokens, row.input_tokens))};
      ids = ids.subspan(std::max<std::ptrdiff_t>(1, same));
    }
    return end;
  }

  /// The row's prompt has the first `shared` tokens of the `later` one.
  TextEnd add_before(const TraceRow& row, TextEnd later, std::int32_t shared) {
    while (later.strand >= 0 && strands_[later.strand].start.tokens >= shared)
      later = strands_[later.strand].start;
    later.tokens = shared;
    if (shared == row.input_tokens) return later;
    strands_.push_back({.start = later, .session = row.session});
    return {static_cast<int>(strands_.size()) - 1, row.input_tokens};
  }

  /// From the last row to the first.
  void note_use(TextEnd end, std::int64_t session) {
    for (; end.strand >= 0; end = strands_[end.strand].start) {
      Strand& strand = strands_[end.strand];
      const bool is_own = strand.session == session;
      const std::int32_t cut = is_own ? strand.least_later : end.tokens;
      if (!is_own || end.tokens > cut) {
        const auto place = std::ranges::lower_bound(strand.cuts, cut);
        if (place == strand.cuts.end() || *place != cut) strand.cuts.insert(place, cut);
      }
      if (is_own) strand.least_later = std::min(strand.least_later, end.tokens);
      if (!is_own) strand.common_end = std::max(strand.common_end, end.tokens);
    }
  }

  /// From the first row to the last, once every use is noted.
  PromptShare add_pieces(TextEnd end, SharedPrompts& prompts) {
    PromptShare share{.first_piece = static_cast<std::uint32_t>(prompts.pieces.size())};
    std::int32_t reusable = 0;
    for (; end.strand >= 0; end = strands_[end.strand].start) {
      Strand& strand = strands_[end.strand];
      share.common_tokens = std::max(share.common_tokens, std::min(end.tokens, strand.common_end));
      reusable = std::max(reusable, std::min(end.tokens, strand.seen_end));
      strand.seen_end = std::max(strand.seen_end, end.tokens);
      auto cut = std::ranges::lower_bound(strand.cuts, end.tokens);
      for (std::int32_t last = end.tokens; last > strand.start.tokens; ++share.piece_count) {
        const std::int32_t first = cut == strand.cuts.begin() ? strand.start.tokens : *--cut;
        prompts.pieces.push_back({mix_bits(end.strand + 1) + first, last - first});
        last = first;
      }
    }
    std::reverse(prompts.pieces.begin() + share.first_piece, prompts.pieces.end());
    prompts.reusable_tokens += reusable;
    return share;
  }

 private:
  std::vector<Strand> strands_;
  std::unordered_map<std::uint64_t, int> children_;  ///< By where they start, and their first id.
};

/// What a turn repeats of the one before it, where the log has no ids. The log's own cache says so
/// if it found anything; if it found nothing, it may only have forgotten.
std::int32_t repeated_tokens(const TraceRow& before, const TraceRow& turn) {
  const std::int32_t most = std::min(before.input_tokens, turn.input_tokens);
  if (turn.cached_tokens > 0) return std::min(most, turn.cached_tokens);
  return turn.input_tokens >= least_continuing_share * before.input_tokens ? most : 0;
}

std::int32_t tokens_in_common(std::span<const PrefixPiece> a, std::span<const PrefixPiece> b) {
  std::int32_t tokens = 0;
  for (std::size_t index = 0; index < std::min(a.size(), b.size()); ++index) {
    if (a[index].id != b[index].id) break;
    tokens += std::min(a[index].tokens, b[index].tokens);
  }
  return tokens;
}

}  // namespace

SharedPrompts find_shared_prompts(const Trace& trace, std::span<const TraceRow> rows) {
  PromptTree tree;
  std::vector<TextEnd> ends(rows.size());
  std::unordered_map<std::int64_t, std::size_t> neighbours;  // By session: the row last visited.
  Spool<Trace::StoredRow>::Reader stored_rows(trace.rows);
  Spool<std::uint64_t>::Reader ids(trace.hashes);
  for (std::size_t index = rows.size(); index-- > 0;) {
    const TraceRow& row = rows[index];
    const auto [later, is_last] = neighbours.try_emplace(row.session, index);
    if (trace.block_tokens > 0) {
      const Trace::StoredRow& stored = stored_rows.at(index);
      ends[index] =
          tree.add_hashed(row, ids.at(stored.first_hash, stored.hash_count), trace.block_tokens);
    } else {
      ends[index] = tree.add_before(row, ends[later->second],
                                    is_last ? 0 : repeated_tokens(row, rows[later->second]));
    }
    tree.note_use(ends[index], row.session);
    later->second = index;
  }

  SharedPrompts prompts;
  prompts.shares.reserve(rows.size());
  const auto pieces_of = [&](const PromptShare& share) {
    return std::span(prompts.pieces).subspan(share.first_piece, share.piece_count);
  };
  for (std::size_t index = 0; index < rows.size(); ++index) {
    PromptShare share = tree.add_pieces(ends[index], prompts);
    const std::size_t earlier = std::exchange(neighbours[rows[index].session], index);
    if (earlier != index)
      share.history_tokens = tokens_in_common(pieces_of(prompts.shares[earlier]), pieces_of(share));
    prompts.shares.push_back(share);
    prompts.opens_session.push_back(earlier == index);
  }
  return prompts;
}

}  // namespace rackcast
