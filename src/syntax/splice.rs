//! Joins each line that ends in a backslash to the next. GLSL does that before it looks for tokens.

use std::ops::Range;

pub struct Spliced {
    pub text: String,
    /// For each joint, its offset in `text` and how many bytes are gone up to there.
    joints: Vec<(usize, usize)>,
}

impl Spliced {
    /// `None` if there is nothing to join.
    pub fn new(original: &str) -> Option<Self> {
        let (mut text, mut joints, mut copied) = (String::new(), Vec::new(), 0);
        for (at, _) in original.match_indices('\\') {
            if let Some(joint) = ["\\\n", "\\\r\n"].into_iter().find(|joint| original[at..].starts_with(joint)) {
                text.push_str(&original[copied..at]);
                copied = at + joint.len();
                joints.push((text.len(), copied - text.len()));
                // ANGLE takes a backslash straight after a joint for the end of the shader, in Chromium too.
                if original[copied..].starts_with('\\') {
                    return Some(Self { text, joints });
                }
            }
        }
        (!joints.is_empty()).then(|| Self { text: text + &original[copied..], joints })
    }

    /// Where `range` was before. A joint at either end of it stays outside.
    pub fn original(&self, range: &Range<usize>) -> Range<usize> {
        let gone_before = |offset: usize| {
            let joints = &self.joints[..self.joints.partition_point(|&(at, _)| at < offset)];
            joints.last().map_or(0, |&(_, gone)| gone)
        };
        range.start + gone_before(range.start + 1)..range.end + gone_before(range.end)
    }
}
