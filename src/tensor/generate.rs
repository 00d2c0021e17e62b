//! Values that are described rather than listed.

use super::Dtype;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generator {
    Fill(f64),
    Range {
        start: f64,
        step: f64,
    },
    /// Even over `min..max`. Stored files depend on these values, so they never change.
    Random {
        seed: u64,
        min: f64,
        max: f64,
    },
}

impl Generator {
    pub fn value(self, index: usize, dtype: Dtype) -> f64 {
        match self {
            Self::Fill(value) => value,
            Self::Range { start, step } => start + step * index as f64,
            Self::Random { seed, min, max } => {
                let value = min + (max - min) * unit_random(seed, index);
                if dtype == Dtype::Float32 { value } else { value.floor() }
            }
        }
    }

    /// A few of the first `count` values, among which are the extremes.
    pub fn landmarks(self, count: usize, dtype: Dtype) -> Vec<f64> {
        match self {
            _ if count == 0 => Vec::new(),
            Self::Fill(value) => vec![value],
            Self::Range { .. } => [0, 1.min(count - 1), count - 1].map(|index| self.value(index, dtype)).to_vec(),
            Self::Random { min, max, .. } if dtype == Dtype::Float32 => vec![min, max],
            Self::Random { min, max, .. } => vec![min.floor(), (max.ceil() - 1.0).max(min.floor())],
        }
    }
}

/// The top 24 bits of SplitMix64's output number `index`, as a fraction that a float holds exactly.
fn unit_random(seed: u64, index: usize) -> f64 {
    let mut bits = seed.wrapping_add(0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(index as u64 + 1));
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ (bits >> 31)) >> 40) as f64 / f64::from(1 << 24)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_the_splitmix64_sequence() {
        let random = Generator::Random { seed: 0, min: 0.0, max: f64::from(1 << 24) };
        let first = [0, 1, 2].map(|index| random.value(index, Dtype::Int32) as u32);
        assert_eq!(first, [0xe2_20a8, 0x6e_789e, 0x06_c45d]);
    }
}
