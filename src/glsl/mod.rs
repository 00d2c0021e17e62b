//! Wraps a kernel's code in the prelude that it needs, and a shader's in its host's.

mod catalog;
mod dialect;
mod entry;
mod helper;
mod hosted;
mod index;
mod input;
mod int;
mod mentions;
mod output;
mod prelude;
mod shader;

use rustc_hash::FxHashSet;

pub use dialect::{ATTRIBUTE, CORNERS, Dialect, Dispatch, vertex_shader};
pub use entry::TEXEL_FUNCTION;
pub use helper::{Helper, Overload, Uniform};
pub use hosted::{CALL_OPENING, write as hosted};
pub use index::{FIELDS, coords_type};
pub use input::{Place, UNIFORM_BINDING, kept_axes};
pub use mentions::Mentions;
pub use shader::Shader;

use crate::layout::Layout;
use crate::program::Kernel;
use crate::syntax::is_newer_word;
use crate::target::Target;
use catalog::Catalog;
use input::Input;
use prelude::Prelude;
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
    pub dead: Vec<Overload>,
}

impl Variant {
    pub fn plain(target: Target) -> Self {
        Self { dialect: Dialect::Fragment(target), clears_padding: false, dead: Vec::new() }
    }
}

const OWN_PREFIX: &str = "glc_own_";

/// The name that a user's `name` has in a shader of this dialect.
fn name_in(dialect: Dialect, name: &str) -> String {
    let is_taken = dialect.is_compute() && is_newer_word(name, dialect.target()) && !helper::SHIMS.contains(&name);
    if is_taken { [OWN_PREFIX, name].concat() } else { name.to_owned() }
}

/// The inverse of [`name_in`].
pub fn own_name(name: &str) -> &str {
    name.strip_prefix(OWN_PREFIX).unwrap_or(name)
}

impl Assembly {
    pub fn write(&self, mentions: &Mentions, variant: &Variant) -> Shader {
        let (kernel, dialect) = (&self.kernel, variant.dialect);
        let names_extras = variant.clears_padding || mentions.words().any(|word| word.starts_with("glc_"));
        let catalog = self.catalog(mentions, dialect, names_extras);
        let mut roots: FxHashSet<_> = mentions.words().filter(|&word| word != "main").collect();
        roots.extend(dialect.is_compute().then_some("main"));
        roots.extend(variant.clears_padding.then_some("glc_clearPadding"));
        roots.extend((dialect.is_compute() && mentions.contains("gl_FragCoord")).then_some("glc_current"));
        let helpers = catalog.needed(roots, &variant.dead);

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
        for (name, meaning) in entry.map(|_| renames(mentions, dialect)).unwrap_or_default() {
            writer.item(&format!("#define {name} {meaning}"), None);
        }
        for uniform in &kernel.custom_uniforms {
            writer.item(&format!("uniform {};", uniform.ty.declare(&uniform.name)), Some(&uniform.name.span));
        }
        for define in &kernel.defines {
            writer.item(&define.directive(), Some(&define.name.span));
        }
        writer.gap();
        writer.code(&kernel.code);
        if let Some(entry) = entry {
            let finish = if variant.clears_padding { "  glc_clearPadding();\n" } else { "" };
            writer.gap();
            writer.lines(&format!("#undef main\nvoid {entry}() {{\n  glc_main();\n{finish}}}"));
        }
        let uniforms = helpers.iter().filter_map(|helper| helper.uniform.clone()).collect();
        writer.finish(kernel.code.source.clone(), catalog, uniforms)
    }

    /// The shorter getters that the code does not call. Its tokens tell, so most shaders are written only once.
    pub fn uncalled_getters(&self, mentions: &Mentions) -> Vec<Overload> {
        let shorter = self.kernel.variables.iter().zip(&self.inputs).filter_map(|(variable, layout)| {
            Some((variable.getter(), kept_axes(layout).len()))
                .filter(|(_, arity)| *arity < layout.shape.rank() && layout.pixels.is_none())
        });
        let uncalled = shorter.filter(|call| !mentions.getter_calls.contains(call));
        uncalled.map(|(name, arity)| (name, vec!["int".to_owned(); arity])).collect()
    }

    /// The helpers that a kernel may rely on, as they are listed for users.
    pub fn signatures(&self, target: Target) -> Vec<String> {
        let catalog = self.catalog(&Mentions::of(&self.kernel, target), Dialect::Fragment(target), true);
        catalog.iter().rev().filter_map(Helper::signature).collect()
    }

    /// Few kernels name glc's extras, which take as long to write as all the rest.
    fn catalog(&self, mentions: &Mentions, dialect: Dialect, with_extras: bool) -> Catalog {
        if self.has_pixels() {
            return self.with_matrices().catalog(mentions, dialect, with_extras);
        }
        let (kernel, prelude) = (&self.kernel, Prelude::of(dialect));
        let output = output::address(&self.output, dialect, kernel.shape_uniforms);
        let inputs: Vec<_> = (0..self.inputs.len()).map(|position| Input::new(self, position, dialect)).collect();
        let has_own_infinity = mentions.declares_infinity && dialect.target() == Target::Webgl2;

        let mut catalog = Catalog::default();
        catalog
            .add_fixed(prelude.declarations.iter().filter(|helper| !(has_own_infinity && helper.name == "INFINITY")));
        catalog.add(output.uniforms.clone());
        catalog.add(output::position(&output, dialect));
        catalog.add_fixed(&prelude.functions);
        catalog.add_fixed(prelude::PACKED.iter().filter(|_| kernel.packed_inputs));
        catalog.add_fixed(&prelude.sampling);
        catalog.add(output::helpers(&output, dialect));
        catalog.add(with_extras.then(|| output::extras(&output, dialect)).into_iter().flatten());
        catalog.add(inputs.iter().enumerate().filter_map(|(position, input)| input.storage(position == 0)));
        for input in &inputs {
            catalog.add(input.helpers(&output));
            catalog.add(with_extras.then(|| input.extras()).into_iter().flatten());
        }
        if let Dialect::Compute(_, dispatch) = dialect {
            catalog.add(entry::helpers(&output, dialect, dispatch, mentions.contains("resultUV")));
        }
        catalog
    }

    pub fn has_pixels(&self) -> bool {
        self.inputs.iter().chain([&self.output]).any(|layout| layout.pixels.is_some())
    }

    /// As in TensorFlow.js, a picture's getter gives its red channel. `setOutput` takes a whole pixel.
    fn with_matrices(&self) -> Self {
        let as_matrix =
            |layout: &Layout, packed| layout.pixels.map_or_else(|| layout.clone(), |_| layout.as_matrix(packed));
        let inputs = self.inputs.iter().map(|input| as_matrix(input, false)).collect();
        Self { kernel: self.kernel.clone(), inputs, output: as_matrix(&self.output, true) }
    }

    /// What `userCode` must hold to run in TensorFlow.js itself: the code, its defines, and glc's extras.
    pub fn for_tfjs(&self, mentions: &Mentions) -> String {
        // These need nothing that GLSL ES 1.00 lacks, and TensorFlow.js picks the version at run time.
        let catalog = self.catalog(mentions, Dialect::Fragment(Target::Webgl1), true);
        let roots = mentions.words().filter(|word| word.starts_with("glc_") || *word == "INFINITY");
        let needed = catalog.needed(roots.collect(), &[]);
        let mut writer = Writer::default();
        if needed.iter().any(|helper| helper.name == "INFINITY") && !mentions.declares_infinity {
            writer.lines("#if __VERSION__ >= 300\n#define INFINITY uintBitsToFloat(0x7f800000u)\n#endif");
        }
        // TensorFlow.js has an `isnan` of its own.
        for extra in needed.iter().filter(|helper| helper.name.starts_with("glc_") && helper.name != "glc_isnan") {
            writer.item(&extra.text.replace("glc_isnan", "isnan"), None);
        }
        for define in &self.kernel.defines {
            writer.item(&define.directive(), None);
        }
        writer.code(&self.kernel.code);
        writer
            .finish(self.kernel.code.source.clone(), Catalog::default(), Vec::new())
            .text()
            .trim_start_matches('\n')
            .to_owned()
    }
}

/// The macros that let unchanged code run inside a `main` of glc's.
fn renames(mentions: &Mentions, dialect: Dialect) -> Vec<(String, String)> {
    let rename = |word: &str| match word {
        "main" => "glc_main".to_owned(),
        "gl_FragColor" if dialect.is_compute() => dialect.output().to_owned(),
        "gl_FragCoord" if dialect.is_compute() => "vec4(vec2(glc_current) + 0.5, 0.5, 1.0)".to_owned(),
        _ => name_in(dialect, word),
    };
    let mut renames: Vec<_> = mentions.words().map(|word| (word.to_owned(), rename(word))).collect();
    renames.retain(|(word, meaning)| word != meaning);
    renames.sort();
    renames
}
