/**
 * @typedef {'rejected' | 'unavailable' | 'missing' | 'lost' | 'error'} FailureKind
 * @typedef {{part: 'vertex' | 'fragment' | 'link' | 'wgsl', log: string}} Rejection
 * @typedef {{channels: number, internal: number, layout: number, type: number, isHalf: boolean}} Format
 */

export class Failure extends Error {
  /**
   * @param {string} reason
   * @param {FailureKind} kind
   * @param {Rejection} [rejection]
   */
  constructor(reason, kind, rejection) {
    super(`glc kernel: ${reason}`);
    this.reason = reason;
    this.kind = kind;
    this.rejection = rejection;
  }
}

/**
 * @param {string} reason
 * @param {FailureKind} kind
 * @param {Rejection} [rejection]
 * @returns {never}
 */
export function fail(reason, kind = 'error', rejection) {
  throw new Failure(reason, kind, rejection);
}

/**
 * Does `work` on a live context. A lost one denies every extension, limit and status, which would mislead.
 * @template T
 * @param {WebGL2RenderingContext} gl
 * @param {() => T} work
 * @param {string} reason What to say of a lost one.
 */
export function unlessLost(gl, work, reason) {
  try {
    if (!gl.isContextLost()) {
      const result = work();
      if (!gl.isContextLost()) return result;
    }
  } catch (error) {
    if (!gl.isContextLost()) throw error;
  }
  return fail(reason, 'lost');
}

/** @param {WebGL2RenderingContext} gl */
export function forgetErrors(gl) {
  while (gl.getError() !== gl.NO_ERROR && !gl.isContextLost());
}

/** @param {WebGL2RenderingContext} gl */
export function checkErrors(gl) {
  const error = gl.getError();
  if (error === gl.OUT_OF_MEMORY) fail('the GPU is out of memory');
  const names = /** @type {const} */ (['INVALID_ENUM', 'INVALID_VALUE', 'INVALID_OPERATION', 'INVALID_FRAMEBUFFER_OPERATION']);
  if (error !== gl.NO_ERROR) fail(`WebGL error ${names.find(name => gl[name] === error) ?? `0x${error.toString(16)}`}`);
}

/**
 * Of a texture that can be drawn into.
 * @param {WebGL2RenderingContext} gl
 */
export const longestSide = gl => Math.min(gl.getParameter(gl.MAX_TEXTURE_SIZE), ...gl.getParameter(gl.MAX_VIEWPORT_DIMS));

/**
 * The bits of the nearest half float.
 * @param {number} value
 */
export function toHalf(value) {
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), -14);
  const scaled = Math.abs(value) * 2 ** (10 - exponent);
  const rounded = scaled % 1 === 0.5 ? 2 * Math.round(scaled / 2) : Math.round(scaled);
  const bits = exponent > 15 ? 0x7c00 : ((exponent + 14) << 10) + rounded;
  return Number.isNaN(value) ? 0x7e00 : bits | (value < 0 || Object.is(value, -0) ? 0x8000 : 0);
}

/**
 * Turns on those of the extensions that the context has, and gives the first.
 * @param {WebGL2RenderingContext} gl
 * @param {string[]} names
 */
export const needExtension = (gl, ...names) =>
  names.map(name => gl.getExtension(name)).find(Boolean) ?? fail(`${names[0]} is missing`, 'missing');

/**
 * The arguments of `texImage2D` for a format such as `R32F`, with the extensions that it needs turned on.
 * @param {WebGL2RenderingContext} gl
 * @param {string} format
 * @returns {Format}
 */
export function formatOf(gl, format) {
  const isHalf = format.endsWith('16F');
  if (format === 'RGBA8') return {channels: 4, internal: gl.RGBA32F ? gl.RGBA8 : gl.RGBA, layout: gl.RGBA, type: gl.UNSIGNED_BYTE, isHalf};
  if (gl.RGBA32F) {
    needExtension(gl, 'EXT_color_buffer_float', ...(isHalf ? ['EXT_color_buffer_half_float'] : []));
    const channels = format.startsWith('RGBA') ? 4 : 1;
    const internal = gl[/** @type {'R32F'} */ (format)];
    return {channels, internal, layout: channels === 4 ? gl.RGBA : gl.RED, type: isHalf ? gl.HALF_FLOAT : gl.FLOAT, isHalf};
  }
  const extension = needExtension(gl, isHalf ? 'OES_texture_half_float' : 'OES_texture_float');
  gl.getExtension(isHalf ? 'EXT_color_buffer_half_float' : 'WEBGL_color_buffer_float');
  return {channels: 4, internal: gl.RGBA, layout: gl.RGBA, type: isHalf ? extension.HALF_FLOAT_OES : gl.FLOAT, isHalf};
}

/**
 * It is left bound, with the nearest filter and clamped edges, which every format and size allows.
 * @param {WebGL2RenderingContext} gl
 * @param {Format} format
 * @param {{width: number, height: number}} size
 * @param {ArrayBufferView | null} pixels
 */
export function createTexture(gl, {internal, layout, type}, {width, height}, pixels) {
  const handle = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, handle);
  gl.texImage2D(gl.TEXTURE_2D, 0, internal, width, height, 0, layout, type, pixels);
  for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
  for (const wrap of [gl.TEXTURE_WRAP_S, gl.TEXTURE_WRAP_T]) gl.texParameteri(gl.TEXTURE_2D, wrap, gl.CLAMP_TO_EDGE);
  return handle;
}

/**
 * Does not ask for the outcome, since each question waits for the browser's GPU process.
 * @param {WebGL2RenderingContext} gl
 * @param {'vertex' | 'fragment'} part
 * @param {string} text
 */
export function compile(gl, part, text) {
  const shader = gl.createShader(part === 'vertex' ? gl.VERTEX_SHADER : gl.FRAGMENT_SHADER) ?? fail('WebGL made no shader');
  gl.shaderSource(shader, text);
  gl.compileShader(shader);
  return shader;
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {'vertex' | 'fragment'} part
 * @param {WebGLShader} shader
 */
export function checkCompiled(gl, part, shader) {
  if (gl.getShaderParameter(shader, gl.COMPILE_STATUS)) return;
  const log = gl.getShaderInfoLog(shader) ?? '';
  fail(`a shader does not compile: ${log}`, 'rejected', {part, log});
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLProgram} program
 * @param {WebGLShader} vertex
 * @param {WebGLShader} fragment
 */
export function link(gl, program, vertex, fragment) {
  gl.attachShader(program, vertex);
  gl.attachShader(program, fragment);
  gl.linkProgram(program);
  if (gl.getProgramParameter(program, gl.LINK_STATUS)) return;
  checkCompiled(gl, 'vertex', vertex);
  checkCompiled(gl, 'fragment', fragment);
  const log = gl.getProgramInfoLog(program) ?? '';
  fail(`a shader does not link: ${log}`, 'rejected', {part: 'link', log});
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLUniformLocation | null} location
 * @param {{kind: 'f' | 'i' | 'ui', columns: number, rows: number}} type A vector is one column.
 * @param {number[] | Float32Array | Int32Array | Uint32Array} values
 */
export function writeUniform(gl, location, {kind, columns, rows}, values) {
  const [sides, list] = [columns === rows ? rows : `${columns}x${rows}`, /** @type {number[]} */ (values)];
  if (columns > 1) gl[/** @type {'uniformMatrix2fv'} */ (`uniformMatrix${sides}fv`)](location, false, list);
  else gl[/** @type {'uniform1fv'} */ (`uniform${rows}${kind}v`)](location, list);
}
