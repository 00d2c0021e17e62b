//! The sizes past which input is refused. `docs/format.md` states each of them.

pub const MAX_TEXT_BYTES: u64 = 32 << 20;
/// Of what JavaScript says at once, apart from its typed arrays. Escapes may double a program's text there.
pub const MAX_MESSAGE_BYTES: u64 = 2 * MAX_TEXT_BYTES;
pub const MAX_CODE_BYTES: usize = 1 << 20;
/// Tokens that macro expansion may handle, counting those that expand further.
pub const MAX_EXPANDED_TOKENS: usize = 500_000;
/// A longer token counts as several.
pub const BYTES_PER_TOKEN: usize = 32;
/// Over all structs, blocks and variables of their types: each struct, field and array element within them.
pub const MAX_STRUCT_PARTS: usize = 300_000;
/// This many parts of a function's parameter count as one, since ANGLE only spells out their types.
pub const PARAMETER_PARTS: usize = 64;
/// Of brackets, macro calls and `#if` blocks in GLSL.
pub const MAX_NESTING: usize = 256;
pub const MAX_INCLUDE_DEPTH: usize = 64;
/// Directives that are active, over one piece of code and all that it includes.
pub const MAX_INCLUDES: usize = 16_384;
pub const MAX_RANK: usize = 6;
/// Flat indices must fit a GLSL `int`, with room for a texture's padding.
pub const MAX_ELEMENTS: usize = 1 << 30;
/// For files that grow when they are loaded. It fills a desktop's largest texture, or 8192² pixels of RGBA.
pub const MAX_COMPACT_ELEMENTS: usize = 1 << 28;
/// For each of variables, uniforms and defines.
pub const MAX_NAMES: usize = 1024;
pub const MAX_PASSES: usize = 1024;
pub const MAX_CASES: usize = 4096;
pub const MAX_REPEATS: usize = 1_000_000;
pub const MAX_FRAMES: usize = 100_000;
/// Over all frames of an animation that is saved.
pub const MAX_ANIMATED_PIXELS: usize = 1 << 28;
/// For each of the vertices and the indices of a mesh.
pub const MAX_VERTICES: usize = 1 << 20;
pub const MAX_TEXTURE_SIZE: usize = 1 << 16;
/// Over all constant expressions of a shader, of which each is computed and kept.
pub const MAX_CONSTANT_NUMBERS: usize = 1 << 24;
/// The steps and registers of one shader on the reference engine, where each component of a value counts.
pub const MAX_ENGINE_STEPS: usize = 2_000_000;
/// The outputs of one invocation of a compute shader.
pub const MAX_BLOCK: usize = 64;
/// The trips of a loop that the optimiser makes one.
pub const MAX_UNROLL: usize = 128;
/// WebGPU's default limit on its invocations.
pub const MAX_WORKGROUP: usize = 256;
/// WebGPU's default limit on the workgroups in a row.
pub const MAX_WORKGROUPS: usize = 65_535;
/// Room for ANGLE and for tree walks on code that nests as deeply as the limits allow.
pub const STACK_BYTES: usize = 256 << 20;
