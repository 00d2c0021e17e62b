//! Lookups in textures, by the equations of OpenGL ES 3.0, section 3.8.

use super::Compiler;
use crate::check::ShaderKind;
use crate::device::reference::builder::Content;
use crate::device::reference::code::{Op, Register, Step};
use crate::layout::{Filter, Format, Layout, Sampling, Wrap};
use crate::tree::Primitive::{self, *};
use crate::tree::Scalar::{Bool, Float, Int, Uint};
use crate::tree::{Builtin, Lookup, Scalars};

/// GPUs place a sample to this fraction of a texel. So one at a texel's centre is exact, despite rounding.
const SUBTEXELS: f32 = 256.0;
/// Further out, a texel's number would overflow.
const FARTHEST_TEXEL: f32 = 1e9;

type Colour = [Register; 4];

#[derive(Clone, Copy)]
struct Texture<'a> {
    input: u32,
    layout: &'a Layout,
    sampling: Sampling,
}

/// One mipmap, which may differ between lanes.
#[derive(Clone, Copy)]
struct Level {
    /// Its first texel, among those of all levels.
    start: Register,
    sides: [Register; 2],
}

impl Texture<'_> {
    fn levels(&self) -> Vec<[usize; 2]> {
        self.layout.mipmaps().take(if self.sampling.mipmaps { usize::MAX } else { 1 }).collect()
    }
}

impl<'a> Compiler<'a, '_> {
    /// The input that a sampler stands for. Only an input can be one, and each function that takes one is inlined.
    fn texture(&self, sampler: Register) -> Texture<'a> {
        let input = self.builder.bits(sampler).expect("a sampler is a constant");
        let (layout, sampling) =
            (&self.stage.step.assembly.inputs[input as usize], self.stage.sampling(input as usize));
        Texture { input, layout, sampling }
    }

    fn with_number(&mut self, primitive: Primitive, value: Register, number: usize) -> Register {
        let number = self.builder.number(number as u32);
        self.builder.apply(primitive, &[value, number])
    }

    pub(super) fn texture_size(&mut self, arguments: &[Vec<Register>]) -> Vec<Register> {
        self.level(self.texture(arguments[0][0]), arguments[1][0]).sides.into()
    }

    pub(super) fn lookup(&mut self, lookup: Lookup, arguments: &[Vec<Register>]) -> Vec<Register> {
        let (texture, given) = (self.texture(arguments[0][0]), &arguments[1]);
        let offsets = lookup.offset().map_or([self.builder.number(0); 2], |at| [arguments[at][0], arguments[at][1]]);
        if lookup.is_fetch {
            let texel = [0, 1].map(|axis| self.builder.apply(Add(Int), &[given[axis], offsets[axis]]));
            return self.fetch(texture, texel, arguments[2][0]).into();
        }
        let at = [0, 1].map(|axis| match lookup.is_projective {
            true => self.builder.apply(Divide(Float), &[given[axis], given[given.len() - 1]]),
            false => given[axis],
        });
        let last = texture.levels().len() - 1;
        if last == 0 {
            let base = self.builder.number(0);
            return self.sample(texture, base, at, offsets).into();
        }
        let wanted = self.level_of_detail(texture, lookup, at, arguments);
        let wanted = self.builder.apply_with(Max(Float), wanted, 0.0);
        let wanted = self.builder.apply_with(Min(Float), wanted, last as f32);
        if texture.sampling.filter == Filter::Nearest {
            let lowered = self.builder.apply_with(Subtract(Float), wanted, 0.5);
            let nearest = self.builder.apply(Ceil, &[lowered]);
            let nearest = self.builder.apply(Convert(Float, Int), &[nearest]);
            return self.sample(texture, nearest, at, offsets).into();
        }
        let (finer, share) = self.between_whole_numbers(wanted);
        let coarser = self.with_number(Add(Int), finer, 1);
        let [finer, coarser] = [finer, coarser].map(|level| self.sample(texture, level, at, offsets));
        self.blend(finer, coarser, share).into()
    }

    fn level_of_detail(
        &mut self,
        texture: Texture<'_>,
        lookup: Lookup,
        at: [Register; 2],
        arguments: &[Vec<Register>],
    ) -> Register {
        let gradients = match lookup {
            Lookup { has_level: true, .. } => return arguments[2][0],
            Lookup { has_gradients: true, .. } => {
                [2, 3].map(|argument| [arguments[argument][0], arguments[argument][1]])
            }
            _ if self.stage.kind == ShaderKind::Vertex => return self.builder.float(0.0),
            _ => [Builtin::DFdx, Builtin::DFdy].map(|along| at.map(|coordinate| self.derivative(along, coordinate))),
        };
        let (builder, sides) = (&mut self.builder, [texture.layout.width(), texture.layout.height()]);
        let squared_lengths = gradients.map(|gradient| {
            let squares = [0, 1].map(|axis| {
                let texels = builder.apply_with(Multiply(Float), gradient[axis], sides[axis] as f32);
                builder.apply(Multiply(Float), &[texels, texels])
            });
            builder.apply(Add(Float), &squares)
        });
        let longest = builder.apply(Max(Float), &squared_lengths);
        let doubled = builder.apply(Log2, &[longest]);
        let level = builder.apply_with(Multiply(Float), doubled, 0.5);
        let bias = arguments.get(2 + usize::from(lookup.has_offset)).filter(|_| !lookup.has_gradients);
        bias.map_or(level, |bias| builder.apply(Add(Float), &[level, bias[0]]))
    }

    /// A number past either end gives the nearest level.
    fn level(&mut self, texture: Texture<'_>, number: Register) -> Level {
        let (levels, mut start) = (texture.levels(), 0);
        let number = if levels.len() == 1 { self.builder.number(0) } else { self.with_number(Max(Int), number, 0) };
        let offset = self.with_number(Min(Int), number, levels.len() - 1);
        let rows = levels.iter().map(|&[width, height]| {
            start += width * height;
            [start - width * height, width, height].map(|number| number as u32)
        });
        let rows = Vec::from_iter(rows);
        let [start, width, height] = [0, 1, 2].map(|column| match self.builder.bits(offset) {
            Some(known) => self.builder.number(rows[known as usize][column]),
            None => {
                let table = self.builder.reserve(rows.iter().map(|row| Content::Constant(row[column])));
                self.builder.written_by(|to| Step::Gather { to, table, offset })
            }
        });
        Level { start, sides: [width, height] }
    }

    /// A texel that is not there is 0, as in WebGL.
    fn fetch(&mut self, texture: Texture<'_>, texel: [Register; 2], number: Register) -> Colour {
        let (level, mut is_inside) =
            (self.level(texture, number), self.with_number(Less(Uint), number, texture.levels().len()));
        for (along, side) in texel.into_iter().zip(level.sides) {
            let is_within = self.builder.apply(Less(Uint), &[along, side]);
            is_inside = self.builder.apply(And(Bool), &[is_inside, is_within]);
        }
        let (colour, zero) = (self.texel(texture, level, texel), self.builder.number(0));
        let has_alpha = Format::of(texture.layout, &self.stage.settings).channels() == 4;
        std::array::from_fn(|channel| match channel == 3 && !has_alpha {
            true => colour[channel],
            false => self.builder.apply(Select, &[is_inside, colour[channel], zero]),
        })
    }

    fn texel(
        &mut self,
        Texture { input, layout, .. }: Texture<'_>,
        level: Level,
        [column, row]: [Register; 2],
    ) -> Colour {
        let row_start = self.builder.apply(Multiply(Int), &[row, level.sides[0]]);
        let index =
            [column, level.start].into_iter().fold(row_start, |sum, term| self.builder.apply(Add(Int), &[sum, term]));
        let has_alpha = Format::of(layout, &self.stage.settings).channels() == 4;
        [0, 1, 2, 3].map(|channel| match channel == 3 && !has_alpha {
            true => self.builder.float(1.0),
            false => self.builder.compute(Op::Texel { input, channel }, &[index]),
        })
    }

    fn sample(&mut self, texture: Texture<'_>, number: Register, at: [Register; 2], offsets: [Register; 2]) -> Colour {
        let (level, Sampling { filter, wrap, .. }) = (self.level(texture, number), texture.sampling);
        let sides = level.sides.map(|side| self.builder.bits(side));
        let has_offset = offsets.iter().any(|&offset| self.builder.bits(offset) != Some(0));
        if let ([Some(width), Some(height)], Filter::Nearest, Wrap::Clamp, false) = (sides, filter, wrap, has_offset) {
            let texel = [self.builder.nearest(width, at[0]), self.builder.nearest(height, at[1])];
            return self.texel(texture, level, texel);
        }
        let [(columns, across), (rows, up)] = [0, 1].map(|axis| {
            let side = self.builder.apply(Convert(Int, Float), &[level.sides[axis]]);
            let place = self.builder.apply(Multiply(Float), &[at[axis], side]);
            let place = self.builder.apply_with(Max(Float), place, -FARTHEST_TEXEL);
            let place = self.builder.apply_with(Min(Float), place, FARTHEST_TEXEL);
            let (first, share) = if filter == Filter::Linear {
                let from_centre = self.builder.apply_with(Subtract(Float), place, 0.5);
                self.between_whole_numbers(from_centre)
            } else {
                let corner = self.builder.apply(Floor, &[place]);
                (self.builder.apply(Convert(Float, Int), &[corner]), self.builder.number(0))
            };
            let first = self.builder.apply(Add(Int), &[first, offsets[axis]]);
            let texels = [first, self.with_number(Add(Int), first, 1)];
            (texels.map(|texel| self.wrapped(wrap, texel, level.sides[axis])), share)
        });
        if filter == Filter::Nearest {
            return self.texel(texture, level, [columns[0], rows[0]]);
        }
        let [lower, upper] = rows.map(|row| {
            let [left, right] = columns.map(|column| self.texel(texture, level, [column, row]));
            self.blend(left, right, across)
        });
        self.blend(lower, upper, up)
    }

    /// The whole number below, and how far it is from there to the next.
    fn between_whole_numbers(&mut self, place: Register) -> (Register, Register) {
        let builder = &mut self.builder;
        let fine = builder.apply_with(Multiply(Float), place, SUBTEXELS);
        let fine = builder.apply(RoundEven, &[fine]);
        let place = builder.apply_with(Multiply(Float), fine, SUBTEXELS.recip());
        let below = builder.apply(Floor, &[place]);
        (builder.apply(Convert(Float, Int), &[below]), builder.apply(Subtract(Float), &[place, below]))
    }

    fn wrapped(&mut self, wrap: Wrap, texel: Register, side: Register) -> Register {
        let last = self.with_number(Subtract(Int), side, 1);
        if wrap == Wrap::Clamp {
            let texel = self.with_number(Max(Int), texel, 0);
            return self.builder.apply(Min(Int), &[texel, last]);
        }
        let period = self.with_number(Multiply(Int), side, if wrap == Wrap::Mirror { 2 } else { 1 });
        let remainder = self.builder.apply(Remainder(Int), &[texel, period]);
        let (is_negative, raised) =
            (self.with_number(Less(Int), remainder, 0), self.builder.apply(Add(Int), &[remainder, period]));
        let within = self.builder.apply(Select, &[is_negative, raised, remainder]);
        if wrap == Wrap::Repeat {
            return within;
        }
        let end = self.builder.apply(Add(Int), &[side, last]);
        let from_end = self.builder.apply(Subtract(Int), &[end, within]);
        self.builder.apply(Min(Int), &[within, from_end])
    }

    /// A texel with no weight does not count, even if it is not finite.
    fn blend(&mut self, from: Colour, to: Colour, share: Register) -> Colour {
        let builder = &mut self.builder;
        let is_first = builder.apply_with(Equal(Float), share, 0.0);
        std::array::from_fn(|channel| {
            let difference = builder.apply(Subtract(Float), &[to[channel], from[channel]]);
            let step = builder.apply(Multiply(Float), &[difference, share]);
            let between = builder.apply(Add(Float), &[from[channel], step]);
            builder.apply(Select, &[is_first, from[channel], between])
        })
    }
}
