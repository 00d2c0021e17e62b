import {MathBackendCPU} from '@tensorflow/tfjs-backend-cpu';
import * as tf from '@tensorflow/tfjs-core';
import {describe, isError} from '../error.js';
import {currentOptions} from './device.js';
import {invokeSync} from './invoke.js';

/** @import {Diagnostic} from '../error.js' */

/** @typedef {{values: Float32Array | Int32Array | Uint8Array, texture?: Float32Array}} Stored */

/** Only these, since a program's other fields may have the names of a program file's keys. */
const KERNEL_KEYS = ['outputShape', 'userCode', 'customUniforms', 'packedInputs', 'packedOutput', 'enableShapeUniforms', 'outPackingScheme', 'outTexUsage'];
const ROUNDED = {int32: Int32Array, bool: Uint8Array};

/**
 * The values by name, converted as WebGL's `uniform` calls do.
 * @param {{name: string, type: string}[]} uniforms
 * @param {ArrayLike<number>[]} values
 */
function uniformsOf(uniforms, values) {
  if (typeof values === 'function') throw new TypeError("glc has no context for a `customSetup` function: use `customUniforms`");
  return Object.fromEntries(uniforms.flatMap(({name, type}, at) =>
    (values[at] == null ? [] : [[name, (type.startsWith('i') ? Int32Array : Float32Array).from(values[at])]])));
}

/** Tensors live on the CPU, whose kernels work on this back end too. Each program is run by glc. */
export class GlcBackend extends MathBackendCPU {
  /** @type {Set<string>} */
  #warned = new Set();

  constructor() {
    super();
    // Else it would advise another back end for Node.js.
    Object.assign(this, {firstUse: false});
    /** Kernels look here for `values` and `complexTensorInfos`. */
    this.texData = /** @type {tf.DataStorage<Stored>} */ (/** @type {unknown} */ (this.data));
  }

  /** For `record`, which asks a browser's back end's context. */
  get target() {
    return currentOptions().target;
  }

  /**
   * @param {any} program
   * @param {tf.TensorInfo[]} inputs
   * @param {tf.DataType} [outputDtype]
   * @param {ArrayLike<number>[]} [uniformValues]
   */
  compileAndRun(program, inputs, outputDtype, uniformValues) {
    return this.runWebGLProgram(program, inputs, outputDtype || inputs[0].dtype, uniformValues);
  }

  /**
   * @param {any} program
   * @param {tf.TensorInfo[]} inputs
   * @param {tf.DataType} outputDtype
   * @param {ArrayLike<number>[] | null} [uniformValues]
   * @returns {tf.TensorInfo}
   */
  runWebGLProgram(program, inputs, outputDtype, uniformValues) {
    const dtype = outputDtype ?? 'float32';
    if (dtype !== 'float32' && dtype !== 'int32' && dtype !== 'bool') throw new TypeError(`a kernel cannot write ${dtype}`);
    const isEmpty = tf.util.sizeFromShape(program.outputShape) === 0;
    const floats = isEmpty ? new Float32Array() : this.#run(program, inputs, uniformValues ?? []);
    if (dtype === 'float32') return this.makeTensorInfo(program.outputShape, dtype, floats);

    const values = new ROUNDED[dtype](floats.map(Math.round));
    const output = this.makeTensorInfo(program.outputShape, dtype, values);
    // A browser rounds only what it downloads, so the next kernel must see what this one wrote.
    if (floats.some((value, at) => value !== values[at])) this.texData.get(output.dataId).texture = floats;
    return output;
  }

  /**
   * @param {any} program
   * @param {tf.TensorInfo[]} inputs
   * @param {ArrayLike<number>[]} uniformValues
   */
  #run(program, inputs, uniformValues) {
    /** @type {string[]} */
    const variableNames = program.variableNames.slice(0, inputs.length);
    const tensors = variableNames.map((name, at) => {
      const {dataId, shape, dtype} = inputs[at];
      if (dtype === 'complex64' || dtype === 'string') throw new TypeError(`a kernel cannot read ${dtype}, which \`${name}\` is`);
      return [name, {shape, data: this.getValuesFromTexture(dataId)}];
    });
    const kernel = {
      ...Object.fromEntries(KERNEL_KEYS.map(key => [key, program[key]])),
      variableNames,
      inputs: Object.fromEntries(tensors),
      uniforms: uniformsOf(program.customUniforms ?? [], uniformValues),
    };
    // A kernel's shapes and constants vary from launch to launch, and its warnings with them.
    const keyOf = (/** @type {Diagnostic} */ {code, codeLine}) => `${program.constructor?.name} ${variableNames} ${code} ${codeLine}`;
    const isNew = (/** @type {Diagnostic} */ found) => isError(found) || !this.#warned.has(keyOf(found));
    const {results: [{array}], arrays, diagnostics} = invokeSync('run', kernel, currentOptions(), isNew);
    for (const warning of diagnostics) this.#warnOnce(keyOf(warning), describe([warning]));
    // Under Jest, what comes from a thread is no instance of the test's own classes.
    return new Float32Array(arrays[array].buffer, arrays[array].byteOffset, arrays[array].length);
  }

  /**
   * @param {string} key
   * @param {string} text
   */
  #warnOnce(key, text) {
    if (!this.#warned.has(key)) console.warn(text);
    this.#warned.add(key);
  }

  /**
   * In a browser the op would be a kernel too, and see the values before they are rounded.
   * @param {string} op
   * @param {(tf.TensorInfo | undefined)[]} inputs
   */
  warnOfRounding(op, inputs) {
    if (!inputs.some(input => input?.dataId && this.texData.get(input.dataId).texture)) return;
    this.#warnOnce(op, `glc: ${op} reads the rounded values of an int32 or bool tensor in which a kernel wrote others, ` +
      "but in a browser it may read those; give that kernel the output dtype 'float32', or round in it");
  }

  /**
   * What a kernel reads of a tensor.
   * @param {object} dataId
   */
  getValuesFromTexture(dataId) {
    const {texture, values} = this.texData.get(dataId);
    return texture ?? (values instanceof Float32Array ? values : new Float32Array(values));
  }

  /** Never, so that the GLSL is what a test with small tensors runs. */
  shouldExecuteOnCPU() {
    return false;
  }

  /**
   * The CPU's kernels give the values first, and WebGL's give them last.
   * @param {[any, any, any]} parts
   * @returns {any}
   */
  makeOutput(...parts) {
    const [shape, dtype, values] = parts;
    return typeof dtype === 'string' ? super.makeOutput(values, shape, /** @type {tf.DataType} */ (dtype)) : super.makeOutput(...parts);
  }

  getTexture() {
    throw new Error('the glc back end has no WebGL textures: kernels must go through `runWebGLProgram` or `compileAndRun`');
  }

  getGPGPUContext() {
    throw new Error('the glc back end has no WebGL context: kernels must go through `runWebGLProgram` or `compileAndRun`');
  }
}
