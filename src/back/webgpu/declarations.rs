//! The types, constants and globals of a `naga` module, each made when it is first needed.

use naga::proc::{Alignment, Layouter};
use naga::{AddressSpace, Expression, Handle, Span, TypeInner};
use rustc_hash::FxHashMap;

use super::scalars::{literal, scalar_type};
use crate::tree::{FunctionId, Module, Storage, Type, VariableId};

pub struct Declarations<'a> {
    pub module: &'a Module,
    pub ir: naga::Module,
    pub functions: FxHashMap<FunctionId, Handle<naga::Function>>,
    layouts: Layouter,
    types: FxHashMap<Type, Handle<naga::Type>>,
    constants: FxHashMap<VariableId, Handle<naga::Constant>>,
    globals: FxHashMap<VariableId, Global>,
}

/// A global, or the member of one that holds a uniform.
pub type Global = (Handle<naga::GlobalVariable>, Option<u32>);

pub fn vector_size(size: usize) -> naga::VectorSize {
    [naga::VectorSize::Bi, naga::VectorSize::Tri, naga::VectorSize::Quad][size - 2]
}

impl<'a> Declarations<'a> {
    pub fn new(module: &'a Module, uniforms: &[VariableId], binding: usize) -> Self {
        let (ir, functions, layouts, types, constants, globals) = Default::default();
        let mut this = Self { module, ir, functions, layouts, types, constants, globals };
        if !uniforms.is_empty() {
            let members = uniforms.iter().map(|&uniform| (module[uniform].name.as_str(), &module[uniform].ty));
            let inner = this.structure(members.collect());
            let ty = this.insert(Some("glc_Uniforms"), inner);
            let block = this.add_global("uniforms", AddressSpace::Uniform, Some(binding), ty);
            this.globals.extend(uniforms.iter().zip(0..).map(|(&uniform, member)| (uniform, (block, Some(member)))));
        }
        this
    }

    pub fn insert(&mut self, name: Option<&str>, inner: TypeInner) -> Handle<naga::Type> {
        self.ir.types.insert(naga::Type { name: name.map(str::to_owned), inner }, Span::UNDEFINED)
    }

    pub fn ty(&mut self, ty: &Type) -> Handle<naga::Type> {
        if let Some(&known) = self.types.get(ty) {
            return known;
        }
        let inner = match *ty {
            Type::Vector(scalar, 1) => TypeInner::Scalar(scalar_type(scalar)),
            Type::Vector(scalar, size) => TypeInner::Vector { size: vector_size(size), scalar: scalar_type(scalar) },
            Type::Matrix { columns, rows } => {
                TypeInner::Matrix { columns: vector_size(columns), rows: vector_size(rows), scalar: naga::Scalar::F32 }
            }
            Type::Array(ref element, length) => {
                let size =
                    std::num::NonZero::new(length as u32).map_or(naga::ArraySize::Dynamic, naga::ArraySize::Constant);
                let (base, layout) = self.laid_out(element);
                TypeInner::Array { base, size, stride: layout.to_stride() }
            }
            Type::Struct(ref owner) => {
                self.structure(owner.fields.iter().map(|field| (&*field.name, &field.ty)).collect())
            }
            // No value of these can be made in a compute shader, so only unused parameters and fields have them.
            Type::Void | Type::Sampler(_) => TypeInner::Scalar(naga::Scalar::U32),
        };
        let name = matches!(ty, Type::Struct(_)).then(|| ty.to_string());
        let handle = self.insert(name.as_deref(), inner);
        self.types.insert(ty.clone(), handle);
        handle
    }

    fn laid_out(&mut self, ty: &Type) -> (Handle<naga::Type>, naga::proc::TypeLayout) {
        let handle = self.ty(ty);
        self.layouts.update(self.ir.to_ctx()).expect("the limits on structs keep every size small");
        (handle, self.layouts[handle])
    }

    fn structure(&mut self, fields: Vec<(&str, &Type)>) -> TypeInner {
        let (mut end, mut alignment) = (0, Alignment::ONE);
        let member = |(name, ty): (&str, &Type)| {
            let (ty, layout) = self.laid_out(ty);
            let offset = layout.alignment.round_up(end);
            (end, alignment) = (offset + layout.size, alignment.max(layout.alignment));
            naga::StructMember { name: Some(name.to_owned()), ty, binding: None, offset }
        };
        let members = fields.into_iter().map(member).collect();
        TypeInner::Struct { members, span: alignment.round_up(end) }
    }

    fn add_global(
        &mut self,
        name: &str,
        space: AddressSpace,
        binding: Option<usize>,
        ty: Handle<naga::Type>,
    ) -> Handle<naga::GlobalVariable> {
        let binding = binding.map(|binding| naga::ResourceBinding { group: 0, binding: binding as u32 });
        let (name, memory_decorations) = (Some(name.to_owned()), naga::MemoryDecorations::empty());
        let global = naga::GlobalVariable { name, space, binding, ty, init: None, memory_decorations };
        self.ir.global_variables.append(global, Span::UNDEFINED)
    }

    pub fn global(&mut self, id: VariableId) -> Global {
        if let Some(&known) = self.globals.get(&id) {
            return known;
        }
        let variable = &self.module[id];
        let (space, binding) = match variable.storage {
            Storage::Buffer { binding, is_read_only } => {
                let store = if is_read_only { naga::StorageAccess::empty() } else { naga::StorageAccess::STORE };
                (AddressSpace::Storage { access: naga::StorageAccess::LOAD | store }, Some(binding))
            }
            Storage::Shared => (AddressSpace::WorkGroup, None),
            _ => (AddressSpace::Private, None),
        };
        let ty = self.ty(&variable.ty);
        let global = (self.add_global(&variable.name, space, binding, ty), None);
        self.globals.insert(id, global);
        global
    }

    /// A `const` table, so that it is written once. `None` if a number in it has no literal.
    pub fn table(&mut self, id: VariableId) -> Option<Handle<naga::Constant>> {
        if !self.constants.contains_key(&id) {
            let variable = &self.module[id];
            let init = self.table_value(&variable.ty, &mut variable.value.as_deref()?.iter().copied())?;
            let constant = naga::Constant { name: Some(variable.name.clone()), ty: self.ty(&variable.ty), init };
            self.constants.insert(id, self.ir.constants.append(constant, Span::UNDEFINED));
        }
        self.constants.get(&id).copied()
    }

    fn table_value(&mut self, ty: &Type, bits: &mut dyn Iterator<Item = u32>) -> Option<Handle<Expression>> {
        let expression = match *ty {
            Type::Vector(scalar, 1) => Expression::Literal(literal(scalar, bits.next()?)?),
            _ => {
                let components =
                    (0..ty.parts()).map(|index| self.table_value(&ty.part(index), bits)).collect::<Option<_>>()?;
                Expression::Compose { ty: self.ty(ty), components }
            }
        };
        Some(self.ir.global_expressions.append(expression, Span::UNDEFINED))
    }
}
