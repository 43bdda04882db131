//! Exact decimal numbers, with the scale in the type as Arrow has it.

use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

use serde::{Deserialize, Serialize};

use super::plain::plain;
use super::{Decode, Encode, Type, Value};
use crate::Result;
use crate::vector::Vector;

const MAX_DIGITS: u8 = 38;

/// A number of at most 38 digits, `SCALE` of them after the point. Arithmetic past that panics.
///
/// ```
/// use wadi_sdk::Decimal;
///
/// let price = Decimal::<2>::from_units(1999);
/// let tax: Decimal<2> = price.times(Decimal::<3>::from_units(75));
/// assert_eq!((price * 2 + tax).to_string(), "41.48");
/// assert_eq!((-price).rescale::<0>().to_string(), "-20");
/// assert_eq!(price.to_f64(), 19.99);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Decimal<const SCALE: u8>(i128);

impl<const SCALE: u8> Decimal<SCALE> {
    /// `units` counts the last decimal place: cents, for `Decimal<2>`.
    #[track_caller]
    pub const fn from_units(units: i128) -> Self {
        const { assert!(SCALE <= MAX_DIGITS, "a decimal has at most 38 digits") };
        assert!(units.unsigned_abs() < 10u128.pow(MAX_DIGITS as u32), "decimal overflow");
        Self(units)
    }

    pub const fn units(self) -> i128 {
        self.0
    }

    pub fn to_f64(self) -> f64 {
        self.0 as f64 / 10i128.pow(SCALE.into()) as f64
    }

    /// Changes the number of decimal places, rounding halves away from zero.
    #[track_caller]
    pub fn rescale<const TO: u8>(self) -> Decimal<TO> {
        Decimal::rounded(Some(self.0), SCALE)
    }

    /// The product, rounded to the result's scale as [`rescale`](Self::rescale) does.
    #[track_caller]
    pub fn times<const OTHER: u8, const TO: u8>(self, other: Decimal<OTHER>) -> Decimal<TO> {
        Decimal::rounded(self.0.checked_mul(other.0), SCALE + OTHER)
    }

    #[track_caller]
    fn rounded(units: Option<i128>, scale: u8) -> Self {
        let factor = 10i128.checked_pow(scale.abs_diff(SCALE).into());
        Self::checked(units.zip(factor).and_then(|(units, factor)| {
            if scale <= SCALE {
                units.checked_mul(factor)
            } else {
                Some(units.checked_add(units.signum() * (factor / 2))? / factor)
            }
        }))
    }

    #[track_caller]
    fn checked(units: Option<i128>) -> Self {
        Self::from_units(units.expect("decimal overflow"))
    }
}

impl<const SCALE: u8> From<i64> for Decimal<SCALE> {
    #[track_caller]
    fn from(whole: i64) -> Self {
        Self::rounded(Some(whole.into()), 0)
    }
}

impl<const SCALE: u8> Add for Decimal<SCALE> {
    type Output = Self;
    #[track_caller]
    fn add(self, other: Self) -> Self {
        Self::checked(self.0.checked_add(other.0))
    }
}

impl<const SCALE: u8> Sub for Decimal<SCALE> {
    type Output = Self;
    #[track_caller]
    fn sub(self, other: Self) -> Self {
        Self::checked(self.0.checked_sub(other.0))
    }
}

impl<const SCALE: u8> Mul<i64> for Decimal<SCALE> {
    type Output = Self;
    #[track_caller]
    fn mul(self, count: i64) -> Self {
        Self::checked(self.0.checked_mul(count.into()))
    }
}

impl<const SCALE: u8> Neg for Decimal<SCALE> {
    type Output = Self;
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<const SCALE: u8> fmt::Display for Decimal<SCALE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = format!("{:01$}", self.0.unsigned_abs(), usize::from(SCALE) + 1);
        if SCALE > 0 {
            digits.insert(digits.len() - usize::from(SCALE), '.');
        }
        f.pad_integral(self.0 >= 0, "", &digits)
    }
}

impl<const SCALE: u8> fmt::Debug for Decimal<SCALE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

plain!(
    <const SCALE> [Decimal<SCALE>] Type::Decimal(SCALE),
    |bytes| Decimal(i128::from_le_bytes(bytes)),
    |decimal: Self| decimal.0.to_le_bytes()
);
