import {engineOf, inputOf, isBroken, isPicture, onlyCompiles, sizeOf, targetOf, valuesOf} from './recording/backend.js';
import {bytesOf, filesOf} from './recording/files.js';
import {nameOf} from './recording/name.js';
import {toJson} from './serialize.js';

/**
 * @typedef {object} Recording
 * @property {() => void} stop Leaves the backend as it was.
 * @property {() => Record<string, string>} files The text of each file so far, by its name.
 * @property {(folder: FileSystemDirectoryHandle) => Promise<void>} save Writes them, as into `await showDirectoryPicker()`.
 * @property {{name: string, reason: string}[]} skipped The kernels that were launched but not recorded.
 */

/** @import {TensorInfo} from './recording/backend.js' */

/**
 * @typedef {object} Launch
 * @property {any} program
 * @property {TensorInfo[]} inputs
 * @property {string | undefined} outputDtype
 * @property {ArrayLike<number>[] | undefined} uniformValues
 */

/** The most GLSL that glc reads. */
const MOST_CODE_BYTES = 1 << 20;

/**
 * Why a launch's tensors cannot be kept.
 * @param {Launch} launch
 * @param {number} maxElements
 */
function faultOfTensors({program, inputs}, maxElements) {
  const sizes = [program.outputShape, ...inputs.map(({shape}) => shape)].map(sizeOf);
  if (sizes.includes(0)) return 'a tensor is empty';
  if (inputs.some(({dtype}) => dtype === 'complex64' || dtype === 'string')) return 'an input holds no real numbers';
  return Math.max(...sizes) > maxElements ? `a tensor has more than ${maxElements} elements` : undefined;
}

/**
 * Why glc could not repeat a launch from its tensors.
 * @param {any} backend
 * @param {Launch} launch
 */
function faultOfCode(backend, {program, inputs}) {
  const code = program.userCode.replace(/\/\/.*|\/\*[^]*?\*\//g, '');
  // A picture's texture is kept as it is, so sampling it is sound.
  const samplesTensors = /\btexture(2D)?\(/.test(code) && !inputs.every(input => isPicture(backend, program, input));
  const bypassesHelpers = samplesTensors && /\b(gl_FragColor|outputColor)\b/.test(code);
  if (program.outPackingScheme === 0 || program.outTexUsage || bypassesHelpers) return 'it works on textures, not tensors';
  return /\brandom\(/.test(code) ? 'its result is random' : undefined;
}

/**
 * A launch as a program file has it, less its result.
 * @param {any} backend
 * @param {Launch} launch
 * @param {boolean} hasData
 */
function programOf(backend, {program, inputs, outputDtype, uniformValues}, hasData) {
  const {variableNames, outputShape, customUniforms = [], userCode} = program;
  const flags = ['packedInputs', 'packedOutput', 'enableShapeUniforms'].filter(flag => program[flag]).map(flag => [flag, true]);
  const uniforms = customUniforms.map((/** @type {{name: string, type: string}} */ {name, type}, /** @type {number} */ at) =>
    [name, uniformValues?.[at] && Array.from(uniformValues[at], value => (type.startsWith('i') ? value | 0 : value))]);
  return {
    targets: [targetOf(backend)],
    variableNames, outputShape, outputDtype, customUniforms, ...Object.fromEntries(flags), userCode,
    inputs: Object.fromEntries(inputs.map((input, at) => [variableNames[at], inputOf(backend, program, input, hasData)])),
    uniforms: Object.fromEntries(uniforms),
  };
}

/**
 * Replaces a method until the function that it returns is called.
 * @param {any} object
 * @param {string} key
 * @param {(call: () => any, args: any[]) => any} around
 */
function intercept(object, key, around) {
  const [original, isOwn] = [object?.[key], Object.hasOwn(object ?? {}, key)];
  if (typeof original !== 'function') return () => {};
  let isOn = true;
  // The key names the function in a stack trace, where `nameOf` looks for it.
  const {[key]: wrapper} = {
    [key](/** @type {any[]} */ ...args) {
      const call = () => original.apply(this, args);
      return isOn ? around(call, args) : call();
    },
  };
  object[key] = wrapper;
  return () => {
    isOn = false;
    // A later recording may have wrapped it in turn.
    if (object[key] !== wrapper) return;
    if (isOwn) object[key] = original;
    else delete object[key];
  };
}

/**
 * Records each distinct kernel that a TensorFlow.js WebGL backend launches, with its inputs and
 * its result, as a program file for `glc test`. Every new kernel waits for the GPU, so it is slow.
 * @param {unknown} webglBackend `tf.backend()`
 * @param {{maxElements?: number}} [options] A kernel with a larger tensor is skipped.
 * @returns {Recording}
 */
export function record(webglBackend, {maxElements = 500_000} = {}) {
  const backend = /** @type {any} */ (webglBackend);
  if (typeof backend?.runWebGLProgram !== 'function') throw new TypeError("record needs TensorFlow.js's WebGL backend");
  /** @type {Record<string, string>} */
  const files = {};
  /** @type {Recording['skipped']} */
  const skipped = [];
  /** @type {Map<string, {name: string, isSettled: boolean}>} One that has only been compiled is not settled. */
  const seen = new Map();
  /** @type {string[]} */
  const runningKernels = [];
  // The backend launches kernels of its own to pack, reshape and download.
  let isBusy = false;

  /**
   * Adds a launch's files, or says why not.
   * @param {string} name
   * @param {Launch} launch
   * @param {TensorInfo | undefined} output A launch that failed has none.
   */
  function keep(name, launch, output) {
    if (bytesOf(launch.program.userCode) > MOST_CODE_BYTES) return 'its code is longer than 1 MiB';
    if (!output) {
      // Its shapes are enough to show an error in its code.
      const hasData = !onlyCompiles(backend) && !faultOfTensors(launch, maxElements);
      Object.assign(files, filesOf(name, programOf(backend, launch, false)));
      if (hasData) Object.assign(files, filesOf(name, programOf(backend, launch, true)));
      return undefined;
    }
    const fault = faultOfCode(backend, launch) ?? faultOfTensors(launch, maxElements);
    if (fault) return fault;
    if (onlyCompiles(backend)) return 'it has been compiled, but has not run';
    const made = filesOf(name, {...programOf(backend, launch, true), expected: {data: valuesOf(backend, output)}});
    Object.assign(files, made);
    return made ? undefined : 'a tensor takes more than 32 MiB as text';
  }

  /**
   * @param {Launch} launch
   * @param {TensorInfo | undefined} result
   */
  function note(launch, result) {
    const output = result && !isBroken(backend, launch.program.userCode) ? result : undefined;
    const identity = toJson([programOf(backend, launch, false), !output]);
    const earlier = seen.get(identity);
    if (earlier && (earlier.isSettled || onlyCompiles(backend))) return;
    const number = String(seen.size + 1).padStart(3, '0');
    const name = earlier?.name ?? `${number}-${nameOf(launch.program, runningKernels.at(-1))}${output ? '' : '-failed'}`;
    seen.set(identity, {name, isSettled: !onlyCompiles(backend)});
    const listed = skipped.findIndex(entry => entry.name === name);
    if (listed >= 0) skipped.splice(listed, 1);
    const reason = keep(name, launch, output);
    if (reason) skipped.push({name, reason});
  }

  /** @param {boolean} takesFirstDtype */
  const watch = takesFirstDtype => (/** @type {() => TensorInfo} */ call, /** @type {any[]} */ [program, inputs, dtype, uniformValues]) => {
    if (isBusy) return call();
    isBusy = true;
    /** @type {TensorInfo | undefined} */
    let output;
    try {
      output = call();
      return output;
    } finally {
      try {
        note({program, inputs, outputDtype: dtype || (takesFirstDtype ? inputs[0]?.dtype : undefined), uniformValues}, output);
      } catch (error) {
        // The app must get its own result or error, whatever becomes of the recording.
        skipped.push({name: nameOf(program ?? {}, runningKernels.at(-1)), reason: `recording it failed: ${error}`});
      }
      isBusy = false;
    }
  };

  const restorers = [
    intercept(backend, 'runWebGLProgram', watch(false)),
    intercept(backend, 'compileAndRun', watch(true)),
    intercept(engineOf(backend), 'runKernel', (call, [name]) => {
      runningKernels.push(name);
      try {
        return call();
      } finally {
        runningKernels.pop();
      }
    }),
  ];

  return {
    skipped,
    files: () => ({...files}),
    stop: () => restorers.forEach(restore => restore()),
    async save(folder) {
      for (const [name, text] of Object.entries(files)) {
        const file = await (await folder.getFileHandle(name, {create: true})).createWritable();
        await file.write(text);
        await file.close();
      }
    },
  };
}
