//! What an invocation gets from outside its code, and what it leaves there.

use super::{Compiler, Home};
use crate::check::ShaderKind;
use crate::compile::Binding;
use crate::device::reference::builder::{Cells, Content};
use crate::device::reference::code::{Op, Register, Table};
use crate::device::reference::inputs::Extra;
use crate::device::reference::raster::BUILT_IN_VALUES;
use crate::layout::Format;
use crate::tree::Primitive::{Add, Convert, Divide, FromHalf, Max, Min, Multiply, NotEqual, RoundEven, Select, ToHalf};
use crate::tree::Scalar::{Float, Int};
use crate::tree::{Constant, FunctionId, Predefined, Scalars, Storage, Type, Variable, VariableId};

impl Compiler<'_, '_> {
    /// The registers that the rasterizer sets.
    pub(super) fn reserve_interpolated(&mut self) -> Table {
        let components = self.stage.varyings.iter().map(|varying| varying.ty.components()).sum::<usize>();
        self.builder
            .reserve_lasting(self.stage.vertex.as_ref().map_or(0, |_| BUILT_IN_VALUES + components), Content::Fixed(0))
    }

    /// Gives a variable its value, if that comes from outside the code.
    pub(super) fn provide(&mut self, id: VariableId, position: [Register; 2], interpolated: Table) {
        let variable = &self.module[id];
        let home = match (self.stage.binding_of(id), &variable.value) {
            (Some(Binding::Values(bits)), _) | (_, Some(bits)) => self.table(bits),
            (Some(&Binding::Input(input)), _) if matches!(variable.ty, Type::Sampler(_)) => {
                self.table(&[input as u32].into())
            }
            (Some(&Binding::Input(input)), _) => Home::Buffer(input),
            (Some(Binding::SharedInputs), _) => Home::Buffer(Extra::Buffer.of(self.stage)),
            (Some(Binding::Changing(_)), _) => {
                let start =
                    self.floats_before(id, |other| if let Binding::Changing(all) = other { all.len() } else { 0 });
                self.floats(Extra::Changing, start, variable)
            }
            (Some(Binding::Attribute(_)), _) => {
                let start =
                    self.floats_before(id, |other| if let Binding::Attribute(all) = other { all.len() } else { 0 });
                let four = self.builder.number(4);
                let own = self.builder.apply(Multiply(Int), &[position[0], four]);
                let start = self.builder.apply(Add(Int), &[start, own]);
                self.floats(Extra::Buffer, start, variable)
            }
            (None, _) if variable.storage == Storage::Input => {
                let values = self.input(variable, position, interpolated);
                self.lasting(&values)
            }
            (None, _) => return,
        };
        self.homes.insert(id, home);
    }

    /// In registers that follow each other, so that it can be indexed as it is.
    fn table(&mut self, bits: &Constant) -> Home {
        Home::Values(self.builder.reserve(bits.iter().map(|&bits| Content::Constant(bits))).registers().collect())
    }

    /// A copy that every routine can read.
    fn lasting(&mut self, values: &[Register]) -> Home {
        let table = self.builder.reserve_lasting(values.len(), Content::Fixed(0));
        self.builder.overwrite(table, values);
        Home::Values(table.registers().collect())
    }

    /// How many floats the bindings before this variable's take.
    fn floats_before(&mut self, id: VariableId, length: fn(&Binding) -> usize) -> Register {
        let earlier = self.stage.bindings.iter().take_while(|(other, _)| *other != id);
        self.builder.number(earlier.map(|(_, binding)| length(binding)).sum::<usize>() as u32)
    }

    fn floats(&mut self, image: Extra, start: Register, variable: &Variable) -> Home {
        let input = image.of(self.stage) as u32;
        let values = (0..variable.ty.components()).map(|component| {
            let component = self.builder.number(component as u32);
            let index = self.builder.apply(Add(Int), &[start, component]);
            self.builder.compute(Op::Float { input }, &[index])
        });
        let values = Vec::from_iter(values);
        self.lasting(&values)
    }

    fn input(&mut self, variable: &Variable, position: [Register; 2], interpolated: Table) -> Vec<Register> {
        let (builder, output) = (&mut self.builder, self.stage.output());
        let [x, y] = position.map(|axis| {
            let corner = builder.apply(Convert(Int, Float), &[axis]);
            builder.apply_with(Add(Float), corner, 0.5)
        });
        let mut given = interpolated.registers();
        let [z, w, is_front] =
            [builder.float(0.5), builder.float(1.0), builder.number(1)].map(|flat| given.next().unwrap_or(flat));
        match variable.predefined {
            Some(Predefined::FragCoord) => vec![x, y, z, w],
            Some(Predefined::FrontFacing) => vec![is_front],
            Some(Predefined::VertexId) => vec![position[0]],
            Some(_) => vec![builder.number(0); variable.ty.components()],
            None if self.stage.vertex.is_some() => {
                let earlier = self.stage.varyings.iter().take_while(|varying| varying.name != variable.name);
                given
                    .skip(earlier.map(|varying| varying.ty.components()).sum())
                    .take(variable.ty.components())
                    .collect()
            }
            None => [(x, output.width()), (y, output.height())]
                .map(|(centre, side)| builder.apply_with(Divide(Float), centre, side as f32))
                .into(),
        }
    }

    /// A vertex's position and varyings, or else the channels of a texel as they are stored.
    pub(super) fn outputs(&mut self, entry: FunctionId, returned: Cells, is_discarded: Register) -> Vec<Register> {
        let (stage, module, zero) = (self.stage, self.module, self.builder.number(0));
        let registers = |variable: Option<VariableId>| match variable.and_then(|variable| self.homes.get(&variable)) {
            Some(&Home::Cells(cells)) => Some(cells.table.registers()),
            _ => None,
        };
        if stage.kind == ShaderKind::Vertex {
            let wanted =
                [("gl_Position", 4)].into_iter().chain(stage.varyings.iter().map(|it| (&*it.name, it.ty.components())));
            let given = wanted.flat_map(|(name, components)| {
                let output = module.variables.iter().find(|(_, it)| it.storage == Storage::Output && it.name == name);
                registers(output.map(|(id, _)| id))
                    .into_iter()
                    .flatten()
                    .chain(std::iter::repeat(zero))
                    .take(components)
            });
            return given.collect();
        }
        let colour = registers(module.colour_output(entry)).unwrap_or(returned.table.registers());
        let stored = colour.chain(std::iter::repeat(zero)).take(stage.format().channels()).map(|channel| {
            let value = self.builder.apply(Select, &[is_discarded, zero, channel]);
            self.stored(value, stage.format())
        });
        stored.collect()
    }

    /// As [`Format::stored`].
    fn stored(&mut self, value: Register, format: Format) -> Register {
        let builder = &mut self.builder;
        match format {
            Format::R32f | Format::Rgba32f => value,
            Format::R16f | Format::Rgba16f => {
                [ToHalf, FromHalf].into_iter().fold(value, |value, step| builder.apply(step, &[value]))
            }
            Format::Rgba8 => {
                let steps = [(Max(Float), 0.0), (Min(Float), 1.0), (Multiply(Float), 255.0)];
                let scaled =
                    steps.into_iter().fold(value, |value, (step, number)| builder.apply_with(step, value, number));
                let level = builder.apply(RoundEven, &[scaled]);
                // A byte has no -0.
                let level = builder.apply_with(Add(Float), level, 0.0);
                let stored = builder.apply_with(Divide(Float), level, 255.0);
                // A probe's owner looks for NaN, which would pass for black.
                let is_nan = if self.probe.is_some() {
                    builder.apply(NotEqual(Float), &[value, value])
                } else {
                    builder.number(0)
                };
                builder.apply(Select, &[is_nan, value, stored])
            }
        }
    }
}
