//! Fixes a case for one target and profile: every tensor's layout, and the draws that fill them.

mod generated;

use std::collections::HashMap;

use crate::glsl::Assembly;
use crate::layout::{Layout, Pixels};
use crate::program::{Case, Origin, Pass};
use crate::source::Span;
use crate::target::Profile;

#[derive(Clone, Debug)]
pub struct Plan {
    pub textures: Vec<Texture>,
    /// In the order in which they run.
    pub steps: Vec<Step>,
}

/// A texture or, for the compute engine, a buffer.
#[derive(Clone, Debug)]
pub struct Texture {
    /// Unique in its plan.
    pub name: String,
    pub layout: Layout,
    /// The input that is uploaded into it, or the pass whose result it holds, rearranges or keeps for the next frame.
    pub origin: Origin,
    /// Where its shape was written.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub assembly: Assembly,
    /// The pass that it runs. `None` for a conversion that glc added.
    pub pass: Option<usize>,
    /// The texture of each variable.
    pub reads: Vec<usize>,
    pub writes: usize,
    pub repeat: Option<Repetition>,
    /// The position of a variable, and the texture that it reads in the first frame in place of its own.
    pub seed: Option<(usize, usize)>,
    /// A later draw reads its blocks whole, and expects zeros in their padding.
    pub clears_padding: bool,
}

/// A step that runs several times, each time reading its last result.
#[derive(Clone, Debug)]
pub struct Repetition {
    pub times: usize,
    /// The position of the variable that reads that result.
    pub feedback: usize,
    /// The second texture. Between draws it swaps with the step's own, or `conversion` fills it.
    pub spare: usize,
    /// Needed when the step reads and writes different packings.
    pub conversion: Option<Box<Step>>,
}

impl Step {
    /// A step outside any plan that turns one `lane`, 0 to 3, of each texel into four bytes.
    pub fn byte_encoder() -> Self {
        Self::of_glc(generated::byte_encoder(), 0, 0)
    }

    fn of_glc(assembly: Assembly, from: usize, to: usize) -> Self {
        Self { assembly, pass: None, reads: vec![from], writes: to, repeat: None, seed: None, clears_padding: false }
    }
}

impl Plan {
    pub fn new(case: &Case, profile: &Profile) -> Self {
        let plan = Self { textures: Vec::new(), steps: Vec::new() };
        let mut planner = Planner { case, profile, plan, results: Vec::new(), uses_of_name: HashMap::new() };
        case.passes.iter().enumerate().for_each(|(index, pass)| planner.add_pass(index, pass));
        planner.plan
    }
}

struct Planner<'a> {
    case: &'a Case,
    profile: &'a Profile,
    plan: Plan,
    /// The step of each pass so far.
    results: Vec<usize>,
    uses_of_name: HashMap<String, usize>,
}

impl Planner<'_> {
    fn add_pass(&mut self, index: usize, pass: &Pass) {
        let kernel = &pass.kernel;
        let bound = kernel.variables.iter().zip(&pass.origins).enumerate().map(|(position, (variable, &origin))| {
            let wanted = match variable.sampler {
                Some(sampler) => Layout::of_pixels(variable.shape.clone(), sampler.pixels),
                None => Layout::new(variable.shape.clone(), kernel.packed_inputs, self.profile),
            };
            // The first draw and the later ones share a shader, so they must share a layout.
            let may_view = pass.repeat.is_none_or(|repeat| repeat.feedback != position);
            self.provide(origin, wanted, may_view)
        });
        let (reads, inputs): (Vec<_>, Vec<_>) = bound.collect();
        let seed =
            pass.seed.map(|(position, origin)| (position, self.provide(origin, inputs[position].clone(), false).0));
        let shape = kernel.output_shape.value.clone();
        let output = match kernel.drawing.as_ref().filter(|drawing| drawing.call.is_none()) {
            Some(drawing) => Layout::of_pixels(shape, Pixels { format: drawing.format, is_flipped: true }),
            None => Layout::new(shape, kernel.packed_output, self.profile),
        };
        let writes = self.add_texture(Origin::Pass(index), output.clone());

        let repeat = pass.repeat.filter(|repeat| repeat.times > 1).map(|repeat| {
            let fed_back = &inputs[repeat.feedback];
            let spare = self.add_texture(Origin::Pass(index), fed_back.clone());
            let conversion = (*fed_back != output).then(|| Box::new(self.conversion(writes, spare)));
            Repetition { times: repeat.times, feedback: repeat.feedback, spare, conversion }
        });
        let clears_padding = output.has_padding() && repeat.as_ref().is_some_and(|repeat| repeat.conversion.is_none());
        let assembly = Assembly { kernel: kernel.clone(), inputs, output };
        self.results.push(self.plan.steps.len());
        self.plan.steps.push(Step { assembly, pass: Some(index), reads, writes, repeat, seed, clears_padding });
    }

    /// A texture that holds `origin`, and the layout by which it is `wanted`'s tensor.
    fn provide(&mut self, origin: Origin, wanted: Layout, may_view: bool) -> (usize, Layout) {
        if let Origin::Pass(pass) = origin {
            let producer = &mut self.plan.steps[self.results[pass]];
            let view = producer.assembly.output.viewed_as(&wanted).filter(|view| may_view || *view == wanted);
            if let Some(view) = view {
                producer.clears_padding |= view.has_padding();
                return (producer.writes, view);
            }
        }
        // A repeat's spare texture is overwritten, so it is no lasting copy.
        let is_spare =
            |texture: usize| self.plan.steps.iter().flat_map(|step| &step.repeat).any(|repeat| repeat.spare == texture);
        let mut textures = self.plan.textures.iter().enumerate();
        if let Some((index, _)) =
            textures.find(|(index, texture)| texture.origin == origin && texture.layout == wanted && !is_spare(*index))
        {
            return (index, wanted);
        }
        let texture = self.add_texture(origin, wanted.clone());
        if let Origin::Pass(pass) = origin {
            let conversion = self.conversion(self.plan.steps[self.results[pass]].writes, texture);
            self.plan.steps.push(conversion);
        }
        (texture, wanted)
    }

    fn add_texture(&mut self, origin: Origin, layout: Layout) -> usize {
        let (stem, span) = match origin {
            Origin::Input(index) => (self.case.inputs[index].name.as_str(), &self.case.inputs[index].shape.span),
            Origin::Pass(index) | Origin::Previous(index) => {
                let pass = &self.case.passes[index];
                (if self.case.is_pipeline { pass.name.as_str() } else { "output" }, &pass.kernel.output_shape.span)
            }
        };
        // The plain name is for what the pass draws, even if that is added later.
        let stem = if matches!(origin, Origin::Previous(_)) { format!("{stem}~last") } else { stem.to_owned() };
        let uses = self.uses_of_name.entry(stem.clone()).or_default();
        *uses += 1;
        let name = if *uses == 1 { stem } else { format!("{stem}~{uses}") };
        self.plan.textures.push(Texture { name, layout, origin, span: span.clone() });
        self.plan.textures.len() - 1
    }

    /// A step that copies the elements of one texture, in row-major order, into another.
    fn conversion(&self, from: usize, to: usize) -> Step {
        let (source, target) = (&self.plan.textures[from].layout, &self.plan.textures[to].layout);
        Step::of_glc(generated::conversion(source, target), from, to)
    }
}
