//! Integer types of any width, and the intervals that decide how wide a value has to be.

use std::fmt;

/// A two's-complement or unsigned integer type of 1 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Int {
    /// Its width.
    pub bits: u32,
    /// Whether its top bit counts as negative.
    pub signed: bool,
}

impl Int {
    /// 0 or 1.
    pub const BOOL: Self = Self::unsigned(1);

    /// `u8`, `u13` and so on.
    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, signed: false }
    }

    /// `i8`, `i13` and so on.
    pub const fn signed(bits: u32) -> Self {
        Self { bits, signed: true }
    }

    /// Every value of the type.
    pub fn range(self) -> Range {
        let low = if self.signed { -1 << (self.bits - 1) } else { 0 };
        Range { low, high: low + (1 << self.bits) - 1 }
    }

    /// The one value of the type that has the low bits of `value`.
    pub fn wrap(self, value: i128) -> i128 {
        let low = self.range().low;
        (value.wrapping_sub(low) & ((1 << self.bits) - 1)) + low
    }

    /// The bits of a signed type that holds its every value.
    pub fn signed_bits(self) -> u32 {
        self.bits + u32::from(!self.signed)
    }

    /// The same type, cut to at most `bits`.
    pub fn at_most(self, bits: u32) -> Self {
        Self { bits: self.bits.min(bits), ..self }
    }

    /// The narrowest type that holds every value of both.
    pub fn union(self, other: Self) -> Self {
        self.range().union(other.range()).int()
    }
}

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.signed { 'i' } else { 'u' }, self.bits)
    }
}

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The least.
    pub low: i128,
    /// The greatest.
    pub high: i128,
}

impl Range {
    /// Just one value.
    pub fn only(value: i128) -> Self {
        Self { low: value, high: value }
    }

    /// The narrowest type that holds it, which is unsigned if it can be.
    pub fn int(self) -> Int {
        let digits = |value: i128| 128 - value.max(!value).leading_zeros();
        let (digits, signed) = (digits(self.low).max(digits(self.high)), self.low < 0);
        Int { bits: (digits + u32::from(signed)).max(1), signed }
    }

    /// Whether `other` lies wholly inside.
    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// The least range that contains both.
    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The absolute values of its members.
    pub fn magnitudes(self) -> Self {
        Self { low: self.low.max(-self.high).max(0), high: self.high.max(-self.low) }
    }

    /// The range of a function that is monotonic in each of its two arguments.
    pub fn corners(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let along =
            |a| Self::only(function(a, other.low)).union(Self::only(function(a, other.high)));
        along(self.low).union(along(self.high))
    }
}
