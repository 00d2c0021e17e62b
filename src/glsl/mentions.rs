//! The words of a kernel's code that may refer to the prelude.

use rustc_hash::FxHashSet;

use crate::program::Kernel;
use crate::syntax::{Expanded, TokenKind};
use crate::target::Target;

pub struct Mentions {
    words: FxHashSet<String>,
    /// Getters, each with a number of arguments that it is called with.
    pub(super) getter_calls: FxHashSet<(String, usize)>,
    /// It has an `INFINITY` of its own, as it may in TensorFlow.js under WebGL 2.
    pub(super) declares_infinity: bool,
}

impl Mentions {
    pub fn of(kernel: &Kernel, target: Target) -> Self {
        let defines = kernel.defines.iter().map(|define| define.directive() + "\n");
        let text = defines.collect::<String>() + kernel.code.text();
        // Code that is past a limit is refused when it is validated.
        let code = Expanded::new(&text, target).unwrap_or_default();
        let variables = kernel.variables.iter().map(|variable| variable.name.as_str());
        // A declared name that the prelude has too must clash with it, as in TensorFlow.js.
        let mut words: FxHashSet<_> =
            variables.chain(kernel.custom_uniforms.iter().map(|uniform| uniform.name.as_str())).collect();
        let (mut getter_calls, mut declares_infinity) = (FxHashSet::default(), words.contains("INFINITY"));
        for at in (0..code.len()).filter(|&at| code.kind(at) == Some(TokenKind::Word)) {
            let word = code.text(at);
            words.extend((code.text(at.wrapping_sub(1)) != ".").then_some(word));
            declares_infinity |= word == "INFINITY" && code.declares(at, target);
            getter_calls.extend(word.starts_with("get").then(|| Some((word.to_owned(), code.arity(at)?))).flatten());
        }
        Self { words: words.into_iter().map(str::to_owned).collect(), getter_calls, declares_infinity }
    }

    pub fn contains(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }
}
