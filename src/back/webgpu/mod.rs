//! WGSL and SPIR-V, by way of `naga`'s IR.

mod declarations;
mod function;
mod operations;
mod scalars;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use crate::passes::{self, Lazy};
use crate::tree::{Case, FunctionId, Module, Stmt, StmtKind, Tokens, VariableId, may_complete};
use declarations::Declarations;

/// Chromium allows 127, of which a branch takes two. A `switch` takes three, as does a loop with its test.
const MOST_LEVELS: usize = 120;

pub struct ComputeShader {
    ir: naga::Module,
    info: ModuleInfo,
}

/// What the entry point uses. A pipeline with an automatic layout takes no other binding.
pub struct Interface {
    pub bindings: Vec<usize>,
    pub uniforms: Option<UniformBlock>,
}

pub struct UniformBlock {
    pub binding: usize,
    pub bytes: usize,
    /// One for each leaf of the uniforms.
    pub offsets: Vec<usize>,
}

pub enum Unwritable {
    /// Loops and switches nest too deeply for WGSL at this statement.
    TooDeep(Tokens),
    /// `naga` refuses what glc made, for this reason.
    Invalid(String),
}

impl ComputeShader {
    /// `uniforms` are gathered into one block at `uniform_binding`, since WGSL and Vulkan have no other kind.
    pub fn new(
        mut module: Module,
        entry: FunctionId,
        uniforms: impl IntoIterator<Item = VariableId>,
        uniform_binding: usize,
    ) -> Result<Self, Unwritable> {
        let members = passes::pad_uniforms(&mut module, uniforms);
        passes::atan_at_origin(&mut module);
        passes::normalize(&mut module, entry, Lazy::Costly);
        passes::clamp_indices(&mut module);
        passes::switches_to_conditions(&mut module, falls_through);
        passes::flatten_deep_conditions(&mut module);
        if let Some(statement) = module.blocks_reached_from(entry).find_map(|block| too_deep(block, 1)) {
            return Err(Unwritable::TooDeep(statement.tokens.clone()));
        }

        let mut declarations = Declarations::new(&module, &members, uniform_binding);
        module.reached_from(entry).into_iter().for_each(|id| function::add(&mut declarations, id, id == entry));
        let mut ir = declarations.ir;
        let validate = |ir: &naga::Module| {
            let validated = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(ir);
            validated.map_err(|error| invalid(error.as_inner()))
        };
        validate(&ir)?;
        naga::compact::compact(&mut ir, naga::compact::KeepUnused::No);
        Ok(Self { info: validate(&ir)?, ir })
    }

    pub fn wgsl(&self) -> Result<String, Unwritable> {
        let flags = naga::back::wgsl::WriterFlags::empty();
        naga::back::wgsl::write_string(&self.ir, &self.info, flags).map_err(|error| invalid(&error))
    }

    pub fn spirv(&self) -> Result<Vec<u8>, Unwritable> {
        use naga::back::spv;
        // The default flags differ between debug and release builds of `naga`.
        let options = spv::Options {
            flags: spv::WriterFlags::empty(),
            force_loop_bounding: false,
            // Tiles are written before they are read.
            zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
            ..spv::Options::default()
        };
        let words = spv::write_vec(&self.ir, &self.info, &options, None).map_err(|error| invalid(&error))?;
        Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    pub fn interface(&self) -> Interface {
        let mut interface = Interface { bindings: Vec::new(), uniforms: None };
        for (_, global) in self.ir.global_variables.iter() {
            let Some(binding) = global.binding.as_ref().map(|resource| resource.binding as usize) else { continue };
            match &self.ir.types[global.ty].inner {
                naga::TypeInner::Struct { members, span } if global.space == naga::AddressSpace::Uniform => {
                    let offsets = members.iter().map(|member| member.offset as usize).collect();
                    interface.uniforms =
                        Some(UniformBlock { binding, bytes: (*span as usize).next_multiple_of(16), offsets });
                }
                _ => interface.bindings.push(binding),
            }
        }
        interface
    }
}

fn falls_through(module: &Module, cases: &[Case]) -> bool {
    cases.iter().rev().skip(1).any(|case| !case.body.is_empty() && may_complete(module, &case.body))
}

/// The innermost statement of the user's around the place where `block`, which is `level` deep, passes the limit.
fn too_deep(block: &[Stmt], level: usize) -> Option<&Stmt> {
    block.iter().find_map(|statement| {
        let level = match statement.kind {
            StmtKind::Loop(_) | StmtKind::Switch { .. } => level + 3,
            StmtKind::If { .. } => level + 2,
            _ => level,
        };
        let inner = || statement.blocks().into_iter().find_map(|inner| too_deep(inner, level));
        let found = if level > MOST_LEVELS { statement } else { inner()? };
        Some(if found.tokens.is_empty() { statement } else { found })
    })
}

fn invalid(error: &dyn std::error::Error) -> Unwritable {
    let causes = std::iter::successors(Some(error), |error| error.source());
    Unwritable::Invalid(crate::diagnostic::wording::join(causes, ": "))
}
