//! A module that nobody should trust.

mod misdeeds;
mod reach;
