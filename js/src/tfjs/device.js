// The device that the back end plays: glc's options, and the flags by which TensorFlow.js code asks about it.
import * as tf from '@tensorflow/tfjs-core';
import {DEVICE_OPTIONS, givenOptions} from '../options.js';
import {invokeSync} from './invoke.js';

/** @typedef {import('../options.js').DeviceOptions & {sanitize?: boolean}} BackendOptions */

/** Past any profile's. */
const TEXTURE_SIZE_BOUND = 2 ** 24;

/** @type {BackendOptions} */
let configured = {};

/** A profile may be a file, so glc is asked: a matrix maps directly to a texture just if it fits. */
function maxTextureSize() {
  /** @param {number} columns */
  const fits = columns => {
    const {results} = invokeSync('inspect', {outputShape: [2, columns], userCode: 'void main() {}'}, {profile: configured.profile});
    return results[0].tensors[0].width === columns;
  };
  let [low, high] = [2, TEXTURE_SIZE_BOUND];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (fits(middle)) low = middle;
    else high = middle;
  }
  return low;
}

/** The flags for which the real back end asks a context. The rest follow from these. */
const FLAGS = {
  WEBGL_VERSION: () => (configured.target === 'webgl1' ? 1 : 2),
  WEBGL_MAX_TEXTURE_SIZE: () => configured.maxTextureSize ?? maxTextureSize(),
  WEBGL_MAX_TEXTURES_IN_SHADER: () => 16,
  WEBGL_RENDER_FLOAT32_CAPABLE: () => configured.profile !== 'half-float',
  WEBGL_DOWNLOAD_FLOAT_ENABLED: () => true,
  WEBGL_FENCE_API_ENABLED: () => false,
  WEBGL_DISJOINT_QUERY_TIMER_EXTENSION_VERSION: () => 0,
};
const FOLLOWING_FLAGS = ['WEBGL_BUFFER_SUPPORTED', 'WEBGL_RENDER_FLOAT32_ENABLED', 'WEBGL_SIZE_UPLOAD_UNIFORM'];

/** @param {(name: string) => boolean} isStale */
function forgetFlags(isStale) {
  tf.env().setFlags(Object.fromEntries(Object.entries(tf.env().getFlags()).filter(([name]) => !isStale(name))));
}

export function registerDeviceFlags() {
  for (const [name, evaluate] of Object.entries(FLAGS)) tf.env().registerFlag(name, evaluate);
  // Code that asked earlier was told that there is no WebGL.
  if (tf.env().getFlags().WEBGL_VERSION === 0) forgetFlags(name => name.includes('WEBGL'));
}

/**
 * Sets the options of later kernels, in place of all earlier ones.
 * @param {BackendOptions} [options]
 */
export function configure(options = {}) {
  const given = Object.fromEntries(givenOptions(options, [...DEVICE_OPTIONS, 'sanitize']));
  if (![undefined, 'webgl1', 'webgl2'].includes(given.target)) throw new TypeError("the target must be 'webgl2' or 'webgl1'");
  configured = given;
  forgetFlags(name => name in FLAGS || FOLLOWING_FLAGS.includes(name));
}

/** The options of a kernel that is launched now. A flag that the project has set counts, as it does in a browser. */
export function currentOptions() {
  const flags = tf.env().getFlags();
  return {
    // As for `glc test`, so that a laptop and CI agree.
    gpu: process.env.GLC_GPU ? undefined : 'reference',
    profile: flags.WEBGL_FORCE_F16_TEXTURES ? 'half-float' : undefined,
    ...configured,
    maxTextureSize: flags.WEBGL_MAX_TEXTURE_SIZE ?? configured.maxTextureSize,
    target: `webgl${tf.env().getNumber('WEBGL_VERSION')}`,
  };
}
