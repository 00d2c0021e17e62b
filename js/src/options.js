/**
 * Where and how a program is run. Each is the command-line flag of the same name.
 * @typedef {object} DeviceOptions
 * @property {'webgl2' | 'webgl1'} [target]
 * @property {string} [profile]
 * @property {number} [maxTextureSize]
 * @property {'fragment' | 'compute'} [engine]
 * @property {'auto' | 'float' | 'bytes'} [readback]
 * @property {string} [gpu]
 * @property {boolean} [crossCheck] `false` is `--no-cross-check`.
 * @property {number} [timeout] In seconds.
 * @property {string[]} [allow] The codes of warnings to silence.
 */

/**
 * What replaces the program's own values.
 * @typedef {object} ValueOptions
 * @property {string} [case]
 * @property {Record<string, unknown>} [inputs] Tensors in any form that a program file takes, typed arrays, or paths.
 * @property {Record<string, number | ArrayLike<number>>} [uniforms]
 * @property {Record<string, string | number | boolean>} [defines]
 * @property {string[]} [include] Folders for `#include`.
 * @property {number[]} [outputShape]
 * @property {[number, number]} [pixelRange]
 * @property {[number, number]} [size] A shader's width and height.
 * @property {string} [outputFormat]
 * @property {string} [host]
 * @property {string} [vertex] The path of a vertex shader.
 * @property {Record<string, Record<string, string | boolean>>} [samplers] As in a program file.
 * @property {string} [call]
 * @property {number} [time]
 * @property {number} [frames]
 * @property {number} [frameRate]
 */

/** @typedef {DeviceOptions & ValueOptions} Options */
/** @typedef {Options & {sanitize?: boolean, pass?: string}} RunOptions */
/** @typedef {Options & {pass?: string, traceLimit?: number}} TraceOptions */
/** @typedef {Options & {emit?: ('frag' | 'vert' | 'manifest' | 'js' | 'tfjs' | 'webgpu' | 'wgsl' | 'spirv')[]}} BuildOptions */
/**
 * @typedef {Omit<Options, 'target'> & {target?: 'webgl2' | 'webgl1' | 'all', sanitize?: boolean, matrix?: boolean,
 *   filter?: string, diffDir?: string}} TestOptions
 */

export const DEVICE_OPTIONS = ['target', 'profile', 'maxTextureSize', 'engine', 'readback', 'gpu', 'crossCheck', 'timeout', 'allow'];
export const OPTIONS = [
  ...DEVICE_OPTIONS, 'case', 'inputs', 'uniforms', 'defines', 'include', 'outputShape', 'pixelRange',
  'size', 'outputFormat', 'host', 'vertex', 'samplers', 'call', 'time', 'frames', 'frameRate',
];
export const TEST_OPTIONS = [...OPTIONS, 'sanitize', 'matrix', 'filter', 'diffDir'];

/**
 * Those that have a value. A misspelt one must not be passed over.
 * @param {object} options
 * @param {string[]} known
 * @returns {[string, any][]}
 */
export function givenOptions(options, known) {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name] of given) if (!known.includes(name)) throw new TypeError(`there is no option ${name}`);
  return given;
}
