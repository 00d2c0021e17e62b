// Importing this makes glc the `webgl` back end of TensorFlow.js, and selects it.
import * as tf from '@tensorflow/tfjs-core';
import {GlcBackend} from './tfjs/backend.js';
import {registerDeviceFlags} from './tfjs/device.js';
import {replaceStockKernels} from './tfjs/kernels.js';

export {configure} from './tfjs/device.js';

/** @typedef {import('./tfjs/device.js').BackendOptions} BackendOptions */

/** That of the real back end, which is above the CPU's. */
const PRIORITY = 2;

replaceStockKernels();
registerDeviceFlags();
// The real one registers itself where there is a `document`, as under jsdom.
if (tf.findBackendFactory('webgl')) tf.removeBackend('webgl');
tf.registerBackend('webgl', () => new GlcBackend(), PRIORITY);
// It takes effect at once, since the factory is synchronous.
tf.setBackend('webgl');
