// What a recording asks of a backend. Only the browser's is sure to have `texData` and `gpgpu`.

/** @typedef {{dataId: object, shape: number[], dtype: string}} TensorInfo */
/** @typedef {{shape: number[], dtype: string, data?: number[]}} Tensor A tensor as a program file has it. */

/** TensorFlow.js's `TextureUsage.PIXELS`. */
const PIXELS = 2;

/** @param {number[]} shape */
export const sizeOf = shape => shape.reduce((product, size) => product * size, 1);

/**
 * The engine that owns the backend. Importing TensorFlow.js could give a second copy.
 * @param {any} backend
 */
export const engineOf = backend => (backend.texData ?? backend.data)?.dataMover;

/**
 * Whether launches draw nothing now, which leaves in each output whatever its texture held before.
 * @param {any} backend
 */
export const onlyCompiles = backend => Boolean(engineOf(backend)?.ENV.getFlags().ENGINE_COMPILE_ONLY);

/** @param {any} backend */
export function targetOf(backend) {
  const isFirst = backend.gpgpu ? !backend.gpgpu.gl.RGBA32F : engineOf(backend)?.ENV.getFlags().WEBGL_VERSION === 1;
  return isFirst ? 'webgl1' : 'webgl2';
}

/**
 * A shader that was compiled ahead is cached even if it is broken, and launching it throws nothing.
 * @param {any} backend
 * @param {string} userCode
 */
export function isBroken({binaryCache = {}, gpgpu}, userCode) {
  const failedToLink = (/** @type {any} */ binary) => gpgpu.gl.getProgramParameter(binary.webGLProgram, gpgpu.gl.LINK_STATUS) === false;
  return Object.values(binaryCache).some(binary => binary.program.userCode === userCode && failedToLink(binary));
}

/**
 * Whether the kernel gets a texture of RGBA bytes. One with packed inputs gets a copy of the red channel.
 * @param {any} backend
 * @param {any} program
 * @param {TensorInfo} input
 */
export function isPicture(backend, program, {dataId}) {
  const {usage, texture} = backend.texData?.get(dataId) ?? {};
  return usage === PIXELS && Boolean(texture) && !program.packedInputs;
}

/**
 * The shortest number that is the same float32.
 * @param {number} value
 */
function shortest(value) {
  for (const digits of [6, 7, 8, 9]) {
    const candidate = Number(value.toPrecision(digits));
    if (Object.is(Math.fround(candidate), value)) return candidate;
  }
  return value;
}

/**
 * A tensor's values. `readSync` would cache them under a shape that some ops change for a moment.
 * @param {any} backend
 * @param {TensorInfo} tensor
 */
export function valuesOf(backend, {dataId, shape, dtype}) {
  const {texture, slice} = backend.texData?.get(dataId) ?? {};
  const values = texture && !slice ? backend.getValuesFromTexture(dataId) : backend.readSync(dataId);
  const isWhole = dtype === 'int32' || dtype === 'bool';
  return Array.from(values.slice(0, sizeOf(shape)), value => (isWhole ? Math.round(value) | 0 : shortest(value)));
}

/**
 * All four channels, from 0 to 1. TensorFlow.js itself would download only the first.
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLTexture} texture
 * @param {number[]} shape
 */
function channelsOf(gl, texture, [height, width]) {
  const bytes = new Uint8Array(height * width * 4);
  const [framebuffer, before] = [gl.createFramebuffer(), gl.getParameter(gl.FRAMEBUFFER_BINDING)];
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, bytes);
  gl.bindFramebuffer(gl.FRAMEBUFFER, before);
  gl.deleteFramebuffer(framebuffer);
  // Three decimals tell any two bytes apart.
  return Array.from(bytes, byte => Math.round((byte / 255) * 1000) / 1000);
}

/**
 * @param {any} backend
 * @param {any} program
 * @param {TensorInfo} input
 * @param {boolean} hasData Otherwise it is only a shape, which is enough for `glc check`.
 * @returns {Tensor}
 */
export function inputOf(backend, program, input, hasData) {
  if (isPicture(backend, program, input)) {
    const {texture, texShape} = backend.texData.get(input.dataId);
    return {shape: [...texShape, 4], dtype: 'rgba8', data: hasData ? channelsOf(backend.gpgpu.gl, texture.texture, texShape) : undefined};
  }
  // A cast shares its source's storage, so the values say more about an input than its dtype does.
  const dtype = 'float32';
  return {shape: input.shape, dtype, data: hasData ? valuesOf(backend, {...input, dtype}) : undefined};
}
