# Counter-based random numbers. Each is a function of a seed and a counter, so it is the same under
# every schedule, and any part of a sequence can be made alone.

fn _round(state, key0, key1) = {
  let (a, b, c, d) = state
  let (p, q) = (u64(a) * 0xD2511F53, u64(c) * 0xCD9E8D57)
  (u32(q >> 32) ^ b ^ key0, u32(q), u32(p >> 32) ^ d ^ key1, u32(p))
}
fn _twice(state, key0, key1, n: u32) =
  _round(_round(state, key0 + n * 0x9E3779B9, key1 + n * 0xBB67AE85),
         key0 + (n + 1) * 0x9E3779B9, key1 + (n + 1) * 0xBB67AE85)

# Philox4x32-10 of Salmon and others (2011): a tuple of four u32. The counter is the low half of
# theirs, and the stream the high half.
fn philox(seed, counter, stream) = {
  let (key0, key1) = (u32(u64(seed) & 0xFFFFFFFF), u32(u64(seed) >> 32))
  let start = (u32(u64(counter) & 0xFFFFFFFF), u32(u64(counter) >> 32),
               u32(u64(stream) & 0xFFFFFFFF), u32(u64(stream) >> 32))
  let middle = _twice(_twice(_twice(start, key0, key1, 0), key0, key1, 2), key0, key1, 4)
  _twice(_twice(middle, key0, key1, 6), key0, key1, 8)
}

fn _fraction(bits) = f32(i32(bits >> 8)) * (1 / 16777216)

fn random_bits(seed, counter) = { let (a, b, c, d) = philox(seed, counter, 0); a }

# An f32 from 0 up to 1, but never 1.
fn uniform(seed, counter) = _fraction(random_bits(seed, counter))

# An f32 of mean 0 and variance 1, by the method of Box and Muller. It is within 5.8 of 0.
fn normal(seed, counter) = {
  let (a, b, c, d) = philox(seed, counter, 0)
  sqrt(-2 * log(1 - _fraction(c))) * cos(2 * pi * _fraction(d))
}
