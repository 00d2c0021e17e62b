//! Wraps a kernel's code in the prelude that it needs.

mod dialect;
mod entry;
mod helper;
mod index;
mod input;
mod int;
mod output;
mod prelude;
mod shader;

use std::collections::HashSet;

pub use dialect::{ATTRIBUTE, CORNERS, Dialect, Dispatch, vertex_shader};
pub use helper::{Helper, Overload, Uniform};
pub use index::{FIELDS, coords_type};
pub use input::{Place, UNIFORM_BINDING, kept_axes};
pub use shader::Shader;

use crate::layout::Layout;
use crate::program::Kernel;
use crate::syntax::{Expanded, TokenKind, is_newer_word};
use crate::target::Target;
use input::Input;
use shader::Writer;

/// A kernel with the layouts of its tensors settled.
#[derive(Clone, Debug)]
pub struct Assembly {
    pub kernel: Kernel,
    /// One for each variable.
    pub inputs: Vec<Layout>,
    pub output: Layout,
}

/// The choices that are made once the kernel's code has been read.
#[derive(Clone, Debug)]
pub struct Variant {
    pub dialect: Dialect,
    pub clears_padding: bool,
    /// Overloads of helpers that the code turned out not to call.
    pub dead: HashSet<Overload>,
}

impl Variant {
    pub fn plain(target: Target) -> Self {
        Self { dialect: Dialect::Fragment(target), clears_padding: false, dead: HashSet::new() }
    }
}

/// The name that a user's `name` has in a shader of this dialect.
pub fn name_in(dialect: Dialect, name: &str) -> String {
    let is_taken = dialect.is_compute() && is_newer_word(name, dialect.target()) && !prelude::SHIMS.contains(&name);
    if is_taken { format!("glc_own_{name}") } else { name.to_owned() }
}

/// The words of a kernel's code that may refer to the prelude.
pub struct Mentions {
    words: HashSet<String>,
    /// Getters, each with a number of arguments that it is called with.
    getter_calls: HashSet<(String, usize)>,
    /// It has an `INFINITY` of its own, as it may in TensorFlow.js under WebGL 2.
    declares_infinity: bool,
}

impl Mentions {
    pub fn of(kernel: &Kernel, target: Target) -> Self {
        let defines = kernel.defines.iter().map(|define| format!("#define {} {}\n", *define.name, *define.value));
        let text = defines.collect::<String>() + kernel.code.text();
        // Code that is past a limit is refused when it is validated.
        let code = Expanded::new(&text, target).unwrap_or_default();
        let is_name = |&at: &usize| code.kind(at) == Some(TokenKind::Word) && code.text(at.wrapping_sub(1)) != ".";
        let mut words: HashSet<_> = (0..code.len()).filter(is_name).map(|at| code.text(at).to_owned()).collect();
        let declared = kernel.variables.iter().map(|variable| &variable.name);
        let declared: Vec<_> = declared.chain(kernel.custom_uniforms.iter().map(|uniform| &uniform.name)).collect();
        let declares_infinity = declared.iter().any(|name| name.value == "INFINITY")
            || (1..code.len()).any(|at| code.text(at) == "INFINITY" && code.declares(at, target));
        // A declared name that the prelude has too must clash with it, as in TensorFlow.js.
        words.extend(declared.into_iter().map(|name| name.value.clone()));
        let getters = (0..code.len()).filter(|&at| code.text(at).starts_with("get"));
        let getter_calls = getters.filter_map(|at| Some((code.text(at).to_owned(), code.arity(at)?))).collect();
        Self { words, getter_calls, declares_infinity }
    }

    pub fn contains(&self, word: &str) -> bool {
        self.words.contains(word)
    }
}

impl Assembly {
    pub fn write(&self, mentions: &Mentions, variant: &Variant) -> Shader {
        let (kernel, dialect) = (&self.kernel, variant.dialect);
        let catalog = self.catalog(mentions, dialect);
        let mut roots: HashSet<_> = mentions.words.iter().map(String::as_str).filter(|&word| word != "main").collect();
        roots.extend(dialect.is_compute().then_some("main"));
        roots.extend(variant.clears_padding.then_some("glc_clearPadding"));
        roots.extend((dialect.is_compute() && mentions.contains("gl_FragCoord")).then_some("glc_current"));
        let helpers = helper::needed(&catalog, roots, &variant.dead);

        let mut writer = Writer::default();
        writer.lines(&dialect.header());
        for helper in &helpers {
            let is_sampler = helper.text.starts_with("uniform sampler2D");
            let variable = kernel.variables.iter().find(|variable| is_sampler && *variable.name == helper.name);
            writer.item(&helper.text, variable.map(|variable| &variable.name.span));
        }
        let entry = match dialect {
            Dialect::Compute(..) => Some("glc_invoke"),
            Dialect::Fragment(_) => variant.clears_padding.then_some("main"),
        };
        for (name, meaning) in self.renames(mentions, dialect, entry.is_some()) {
            writer.item(&format!("#define {name} {meaning}"), None);
        }
        for uniform in &kernel.custom_uniforms {
            writer.item(&format!("uniform {};", uniform.ty.declare(&uniform.name)), Some(&uniform.name.span));
        }
        for define in &kernel.defines {
            writer.item(format!("#define {} {}", *define.name, *define.value).trim_end(), Some(&define.name.span));
        }
        writer.gap();
        writer.code(&kernel.code);
        if let Some(entry) = entry {
            let finish = if variant.clears_padding { "  glc_clearPadding();\n" } else { "" };
            writer.gap();
            writer.lines(&format!("#undef main\nvoid {entry}() {{\n  glc_main();\n{finish}}}"));
        }
        let uniforms = helpers.iter().filter_map(|helper| helper.uniform.clone()).collect();
        writer.finish(kernel.code.clone(), catalog, uniforms)
    }

    /// The shorter getters that the code does not call. Its tokens tell, so most shaders are written only once.
    pub fn uncalled_getters(&self, mentions: &Mentions) -> HashSet<Overload> {
        let shorter = self.kernel.variables.iter().zip(&self.inputs).filter_map(|(variable, layout)| {
            Some((variable.getter(), kept_axes(layout).len())).filter(|(_, arity)| *arity < layout.shape.rank())
        });
        let uncalled = shorter.filter(|call| !mentions.getter_calls.contains(call));
        uncalled.map(|(name, arity)| (name, vec!["int".to_owned(); arity])).collect()
    }

    /// Every helper that this kernel could use, each after those that it needs.
    fn catalog(&self, mentions: &Mentions, dialect: Dialect) -> Vec<Helper> {
        let kernel = &self.kernel;
        let output = output::address(&self.output, kernel.shape_uniforms);
        let inputs: Vec<_> = (0..self.inputs.len()).map(|position| Input::new(self, position, dialect)).collect();

        let mut catalog = prelude::declarations(dialect);
        if mentions.declares_infinity && dialect.target() == Target::Webgl2 {
            catalog.retain(|helper| helper.name != "INFINITY");
        }
        catalog.extend(output.uniforms.clone());
        catalog.extend(output::position(&output, dialect));
        catalog.extend(prelude::library(dialect, kernel.packed_inputs));
        catalog.extend(output::helpers(&output, dialect));
        catalog.extend(inputs.iter().enumerate().filter_map(|(position, input)| input.storage(position == 0)));
        catalog.extend(inputs.iter().flat_map(|input| input.helpers(&output)));
        if let Dialect::Compute(_, dispatch) = dialect {
            catalog.extend(entry::helpers(&output, dialect, dispatch, mentions.contains("resultUV")));
        }
        catalog
    }

    /// The macros that let unchanged code run inside a `main` of glc's.
    fn renames(&self, mentions: &Mentions, dialect: Dialect, is_wrapped: bool) -> Vec<(String, String)> {
        let rename = |word: &str| match word {
            "main" if is_wrapped => "glc_main".to_owned(),
            "gl_FragColor" if dialect.is_compute() => dialect.output().to_owned(),
            "gl_FragCoord" if dialect.is_compute() => "vec4(vec2(glc_current) + 0.5, 0.5, 1.0)".to_owned(),
            _ => name_in(dialect, word),
        };
        let mut renames: Vec<_> = mentions.words.iter().map(|word| (word.clone(), rename(word))).collect();
        renames.retain(|(word, meaning)| word != meaning);
        renames.sort();
        renames
    }

    /// What `userCode` must hold to run in TensorFlow.js itself: the code, its defines, and glc's extras.
    pub fn for_tfjs(&self, mentions: &Mentions) -> String {
        // These need nothing that GLSL ES 1.00 lacks, and TensorFlow.js picks the version at run time.
        let catalog = self.catalog(mentions, Dialect::Fragment(Target::Webgl1));
        let roots =
            mentions.words.iter().map(String::as_str).filter(|word| word.starts_with("glc_") || *word == "INFINITY");
        let needed = helper::needed(&catalog, roots.collect(), &HashSet::new());
        let mut writer = Writer::default();
        if needed.iter().any(|helper| helper.name == "INFINITY") && !mentions.declares_infinity {
            writer.lines("#if __VERSION__ >= 300\n#define INFINITY uintBitsToFloat(0x7f800000u)\n#endif");
        }
        needed.iter().filter(|helper| helper.name.starts_with("glc_")).for_each(|extra| writer.item(&extra.text, None));
        for define in &self.kernel.defines {
            writer.item(format!("#define {} {}", *define.name, *define.value).trim_end(), None);
        }
        writer.code(&self.kernel.code);
        writer.finish(self.kernel.code.clone(), Vec::new(), Vec::new()).text().trim_start_matches('\n').to_owned()
    }
}
