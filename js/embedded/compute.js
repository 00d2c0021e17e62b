import {checkedArray, elementsOf, forEachSlot, matrixOf, refuse, refuseUnknown, resolveUniform, sizeOf} from './common.js';

/**
 * @typedef {import('./common.js').UniformValues} UniformValues
 * @typedef {import('./common.js').Tensor & {bytes: number}} Stored
 * @typedef {{name: string, buffer: string, offset: number}} Part
 * @typedef {{wgsl: string[], entryPoint: string, workgroupSize: number[], dispatch: number[]}} Shader
 * @typedef {Shader & {bindings: {binding: number, parts?: Part[]}[], uniformBlock: {binding: number, bytes: number} | null,
 *   uniforms: (import('./common.js').Uniform & {offset: number})[], output: string,
 *   repeat?: {times: number, feedback: string, spare: string, conversion: Step | null}}} Step
 * @typedef {{result: string, compute: {buffers: Stored[], steps: Step[]}, names: import('./common.js').Names}} Manifest
 * @typedef {Record<string, ArrayLike<number> | GPUBuffer>} Inputs
 * @typedef {(encoder: GPUCommandEncoder) => void} Command
 * @typedef {Exclude<keyof GPUSupportedLimits, '__brand'>} Limit
 */

/** The specification's values, since outside a browser `GPUBufferUsage` and `GPUMapMode` need not be globals. */
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE] = [0x1, 0x4, 0x8, 0x40, 0x80];
/** A binding holds at least one element, which may be a vector. */
const VECTOR_BYTES = 16;
/** A long repeat is submitted in pieces, so that its commands need not all be held at once. */
const COMMANDS_IN_A_SUBMISSION = 1024;
/** @type {GPUErrorFilter[]} In the order of blame: a buffer that could not be allocated is invalid wherever it is used. */
const ERROR_FILTERS = ['out-of-memory', 'internal', 'validation'];

/** @param {number} bytes */
const padded = bytes => VECTOR_BYTES * Math.max(Math.ceil(bytes / VECTOR_BYTES), 1);

/**
 * @param {any} value
 * @returns {value is GPUBuffer}
 */
const isBuffer = value => typeof value?.mapAsync === 'function';

/** @param {Part[]} parts */
const isShared = parts => parts.length > 1 || parts[0].offset > 0;

/** @param {Step[]} steps */
const withConversions = steps => steps.flatMap(step => (step.repeat?.conversion ? [step, step.repeat.conversion] : [step]));

/**
 * @param {Manifest} manifest
 * @param {string} name
 */
const tensorOf = ({compute}, name) => /** @type {Stored} */ (compute.buffers.find(tensor => tensor.name === name));

/**
 * @param {Manifest} manifest
 * @param {Part[]} parts
 */
const bytesOf = (manifest, parts) => Math.max(...parts.map(({buffer, offset}) => offset + tensorOf(manifest, buffer).bytes));

/**
 * What the program asks of a device, and which part of it asks.
 * @param {Manifest} manifest
 * @returns {Generator<[Limit, number, string]>}
 */
function* needsOf(manifest) {
  const sizes = new Map(manifest.compute.buffers.map(({name, shape, bytes}) => [`${name} of shape [${shape}]`, bytes]));
  for (const {output, bindings, uniformBlock, dispatch, workgroupSize} of withConversions(manifest.compute.steps)) {
    const shader = `the shader of ${output}`;
    for (const {parts} of bindings) {
      if (parts && isShared(parts)) sizes.set(`the buffer that the inputs of ${output} share`, bytesOf(manifest, parts));
    }
    yield ['maxStorageBuffersPerShaderStage', bindings.length, shader];
    yield ['maxComputeWorkgroupsPerDimension', Math.max(...dispatch), shader];
    yield ['maxComputeInvocationsPerWorkgroup', sizeOf(workgroupSize), shader];
    for (const [axis, name] of /** @type {const} */ (['X', 'Y', 'Z']).entries()) yield [`maxComputeWorkgroupSize${name}`, workgroupSize[axis], shader];
    if (uniformBlock) yield ['maxUniformBufferBindingSize', uniformBlock.bytes, shader];
  }
  for (const [what, bytes] of sizes) {
    yield ['maxStorageBufferBindingSize', padded(bytes), what];
    yield ['maxBufferSize', padded(bytes), what];
  }
}

/** @param {Manifest} manifest */
export function limitsOf(manifest) {
  /** @type {Record<string, number>} */
  const limits = {};
  for (const [limit, needed] of needsOf(manifest)) limits[limit] = Math.max(limits[limit] ?? 0, needed);
  return limits;
}

/**
 * A shader that packs an input's row-major values into blocks, or unpacks the result's.
 * @param {Stored} tensor
 * @returns {Shader}
 */
function repacker({input, shape, bytes}) {
  const [[rows, columns], blocks, invocations] = [matrixOf(shape), bytes / VECTOR_BYTES, 64];
  const [down, across] = [rows, columns].map(side => Math.ceil(side / 2));
  // One row of workgroups could pass the device's limit.
  const side = Math.ceil(Math.sqrt(blocks / invocations));
  const wgsl = [
    '@group(0) @binding(0) var<storage, read_write> written: array<u32>;',
    '@group(0) @binding(1) var<storage> given: array<u32>;',
    `@compute @workgroup_size(${invocations}) fn main(@builtin(global_invocation_id) id: vec3<u32>) {`,
    `  let block = id.y * ${side * invocations} + id.x;`,
    `  if (block >= ${blocks}) { return; }`,
    '  for (var lane = 0u; lane < 4; lane++) {',
    `    let row = 2 * (block / ${across} % ${down}) + lane / 2;`,
    `    let column = 2 * (block % ${across}) + lane % 2;`,
    `    let index = (block / ${across * down} * ${rows} + row) * ${columns} + column;`,
    '    let slot = 4 * block + lane;',
    `    if (row < ${rows} && column < ${columns})`,
    input ? '{ written[slot] = given[index]; } else { written[slot] = 0; }' : '{ written[index] = given[slot]; }',
    '  }',
    '}',
  ];
  return {wgsl, entryPoint: 'main', workgroupSize: [invocations, 1, 1], dispatch: [side, side, 1]};
}

/**
 * @param {Step} step
 * @param {UniformValues} given
 */
function uniformBytes({uniformBlock, uniforms}, given) {
  const resolved = uniforms.map(uniform => ({...resolveUniform(uniform, given), offset: uniform.offset}));
  if (!uniformBlock) return null;
  const view = new DataView(new ArrayBuffer(uniformBlock.bytes));
  for (const {values, kind, rows, offset} of resolved) {
    // Each element of an array and each column of a matrix starts a vector of its own.
    const place = (/** @type {number} */ at) => offset + VECTOR_BYTES * Math.floor(at / rows) + 4 * (at % rows);
    values.forEach((value, at) => view[kind === 'f' ? 'setFloat32' : 'setInt32'](place(at), value, true));
  }
  return view.buffer;
}

/**
 * @param {Stored} tensor
 * @param {ArrayLike<number>} values
 */
function floatsOf(tensor, values) {
  if (!tensor.packed) return /** @type {Float32Array<ArrayBuffer>} */ (values instanceof Float32Array ? values : new Float32Array(values));
  const floats = new Float32Array(tensor.bytes / 4);
  forEachSlot(tensor, 1, (index, slot) => floats[slot] = values[index]);
  return floats;
}

/**
 * Gives a function that does `work`, and fails on a loss of the device and on the WebGPU errors that are the work's own.
 * @param {GPUDevice} device
 */
function guardOf(device) {
  /** @type {GPUDeviceLostInfo | undefined} */
  let loss;
  device.lost.then(info => loss = info);
  /**
   * @template T
   * @param {() => Promise<T>} work It must give all its commands before it first waits, since others share the scopes.
   */
  return async work => {
    ERROR_FILTERS.forEach(filter => device.pushErrorScope(filter));
    const outcome = work();
    const scopes = ERROR_FILTERS.map(() => device.popErrorScope().catch(() => null)).reverse();
    // What a loss breaks can be heard of before the loss itself.
    await outcome.catch(() => device.queue.onSubmittedWorkDone()).catch(() => undefined);
    const error = (await Promise.all(scopes)).find(Boolean);
    if (loss) refuse(`the WebGPU device is lost${loss.message && ` (${loss.message})`}; create the kernel again on a new device`);
    if (error) refuse(`WebGPU error: ${error.message}`, {cause: error});
    return outcome.catch(cause => refuse(`WebGPU error: ${cause.message}`, {cause}));
  };
}

/**
 * @param {GPUDevice} device
 * @param {Manifest} manifest
 */
export async function load(device, manifest) {
  if (typeof device?.createComputePipelineAsync !== 'function') refuse(`it needs a GPUDevice, but got ${device?.constructor?.name ?? device}`);
  for (const [limit, needed, what] of needsOf(manifest)) {
    if (needed > device.limits[limit]) {
      const advice = 'pass this module\'s `requiredLimits` to `requestDevice`, or split the work';
      refuse(`${what} needs a ${limit} of ${needed}, but this device's is ${device.limits[limit]}; ${advice}`);
    }
  }
  const {compute: {buffers: tensors, steps}, names} = manifest;
  const [result, fed, allSteps] = [tensorOf(manifest, manifest.result), tensors.filter(({input}) => input), withConversions(steps)];
  const repackers = new Map([...fed, result].filter(({packed, bytes}) => packed && bytes > 0).map(tensor => [tensor, repacker(tensor)]));
  const guarded = guardOf(device);

  /** @type {Map<Shader, GPUComputePipeline>} */
  const pipelines = new Map();
  await guarded(() => Promise.all([...allSteps, ...repackers.values()].map(async shader => {
    const module = device.createShaderModule({code: shader.wgsl.join('\n')});
    pipelines.set(shader, await device.createComputePipelineAsync({layout: 'auto', compute: {module, entryPoint: shader.entryPoint}}));
  })));

  /** @type {Map<object, GPUBuffer>} Each is made when first needed, since a caller's buffer may stand in for it. */
  const owned = new Map();
  let isDisposed = false;

  /**
   * @param {object} key
   * @param {number} bytes
   */
  function own(key, bytes, usage = STORAGE | COPY_SRC | COPY_DST) {
    const buffer = owned.get(key) ?? device.createBuffer({size: padded(bytes), usage});
    owned.set(key, buffer);
    return buffer;
  }

  /** Work that has been submitted keeps its buffers. */
  function release() {
    owned.forEach(buffer => buffer.destroy());
    owned.clear();
  }

  /**
   * Whether a tensor is copied into a buffer that inputs share. A repeat's output takes turns at being its feedback.
   * @param {Stored} tensor
   */
  function isCopied({name, packed}) {
    return !packed && allSteps.some(({bindings, output, repeat}) => bindings.some(({parts}) =>
      parts && isShared(parts) && parts.some(part => part.buffer === name || (output === name && part.name === repeat?.feedback))));
  }

  /**
   * @param {string} name
   * @param {Stored} tensor
   * @param {GPUBuffer} buffer
   */
  function checkedBuffer(name, tensor, buffer) {
    const size = sizeOf(tensor.shape);
    if (buffer.size !== 4 * size) refuse(`${name} takes a GPUBuffer of ${4 * size} bytes, for ${size} floats, not one of ${buffer.size}`);
    if (!(buffer.usage & STORAGE)) refuse(`${name} takes a GPUBuffer with the usage STORAGE`);
    if (!(buffer.usage & COPY_SRC) && isCopied(tensor)) refuse(`${name} takes a GPUBuffer with the usages STORAGE and COPY_SRC`);
    if (buffer.mapState === 'mapped') refuse(`the GPUBuffer for ${name} is still mapped`);
    return buffer;
  }

  /**
   * Refuses bad arguments before the device is given any work.
   * @param {Inputs} inputs
   * @param {UniformValues} uniforms
   */
  function accept(inputs, uniforms) {
    if (isDisposed) refuse('it has been disposed');
    refuseUnknown('input', inputs, names.inputs);
    refuseUnknown('uniform', uniforms, names.uniforms);
    const sources = new Map(fed.map(tensor => {
      const name = /** @type {string} */ (tensor.input);
      const given = inputs[name];
      return [tensor, isBuffer(given) ? checkedBuffer(name, tensor, given) : floatsOf(tensor, checkedArray(tensor, given))];
    }));
    return {sources, blocks: new Map(allSteps.map(step => [step, uniformBytes(step, uniforms)]))};
  }

  /**
   * @param {Shader} shader
   * @param {Iterable<[number, GPUBuffer]>} bound
   * @returns {Command}
   */
  function dispatchOf(shader, bound) {
    const [pipeline, [x, y, z]] = [/** @type {GPUComputePipeline} */ (pipelines.get(shader)), shader.dispatch];
    const entries = Array.from(bound, ([binding, buffer]) => ({binding, resource: {buffer}}));
    const group = device.createBindGroup({layout: pipeline.getBindGroupLayout(0), entries});
    return encoder => {
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(x, y, z);
      pass.end();
    };
  }

  /**
   * @param {Step} step
   * @param {(name: string) => GPUBuffer} bufferOf
   * @param {Step['repeat']} [repeat] Given if its feedback reads its spare buffer this time.
   * @returns {Command}
   */
  function commandOf(step, bufferOf, repeat) {
    const sourceOf = (/** @type {Part} */ {name, buffer}) => bufferOf(repeat && name === repeat.feedback ? repeat.spare : buffer);
    /** @type {Parameters<GPUCommandEncoder['copyBufferToBuffer']>[]} */
    const copies = [];
    const bound = new Map(step.bindings.map(({binding, parts}) => {
      if (!parts) return [binding, bufferOf(step.output)];
      if (!isShared(parts)) return [binding, sourceOf(parts[0])];
      const shared = own(parts, bytesOf(manifest, parts));
      for (const part of parts) copies.push([sourceOf(part), 0, shared, part.offset, tensorOf(manifest, part.buffer).bytes]);
      return [binding, shared];
    }));
    if (step.uniformBlock) bound.set(step.uniformBlock.binding, /** @type {GPUBuffer} */ (owned.get(step)));
    const dispatch = dispatchOf(step, bound);
    return encoder => {
      copies.forEach(copy => encoder.copyBufferToBuffer(...copy));
      dispatch(encoder);
    };
  }

  /**
   * All the runs of a step. The last one writes the buffer of its output.
   * @param {Step} step
   * @param {(name: string) => GPUBuffer} bufferOf
   */
  function* commandsOf(step, bufferOf) {
    const {output, repeat} = step;
    if (!repeat) {
      yield commandOf(step, bufferOf);
    } else if (repeat.conversion) {
      const again = [commandOf(repeat.conversion, bufferOf), commandOf(step, bufferOf, repeat)];
      yield commandOf(step, bufferOf);
      for (let done = 1; done < repeat.times; done++) yield* again;
    } else {
      const swapped = (/** @type {string} */ name) => bufferOf(name === output ? repeat.spare : name === repeat.spare ? output : name);
      const turns = [bufferOf, swapped];
      const again = turns.map(turn => commandOf(step, turn, repeat));
      yield commandOf(step, turns[(repeat.times - 1) % 2]);
      for (let left = repeat.times - 2; left >= 0; left--) yield again[left % 2];
    }
  }

  /**
   * Uploads the arguments, and gives the commands that leave the result in `target`.
   * @param {ReturnType<typeof accept>} accepted
   * @param {GPUBuffer} target To be mapped, or else to hold the elements in row-major order.
   * @returns {Generator<Command>}
   */
  function* program({sources, blocks}, target) {
    /** @type {Map<string, GPUBuffer>} */
    const lent = new Map();
    const bufferOf = (/** @type {string} */ name) => {
      const tensor = tensorOf(manifest, name);
      return lent.get(name) ?? own(tensor, tensor.bytes);
    };
    for (const [step, bytes] of blocks) {
      if (bytes) device.queue.writeBuffer(own(step, bytes.byteLength, UNIFORM | COPY_DST), 0, bytes);
    }
    for (const [tensor, source] of sources) {
      const packer = repackers.get(tensor);
      if (!isBuffer(source)) device.queue.writeBuffer(bufferOf(tensor.name), 0, source);
      else if (packer) yield dispatchOf(packer, [bufferOf(tensor.name), source].entries());
      else if (source.size > 0) lent.set(tensor.name, source);
    }
    const [isRead, unpacker] = [target.usage & MAP_READ, repackers.get(result)];
    if (!isRead && !unpacker && target.size > 0) lent.set(result.name, target);
    for (const step of steps) yield* commandsOf(step, bufferOf);
    if (isRead) yield encoder => encoder.copyBufferToBuffer(bufferOf(result.name), 0, target, 0, result.bytes);
    else if (unpacker) yield dispatchOf(unpacker, [target, bufferOf(result.name)].entries());
  }

  /** @param {Iterable<Command>} commands */
  function submit(commands) {
    let [encoder, count] = [device.createCommandEncoder(), 0];
    for (const command of commands) {
      command(encoder);
      if (++count % COMMANDS_IN_A_SUBMISSION > 0) continue;
      device.queue.submit([encoder.finish()]);
      encoder = device.createCommandEncoder();
    }
    device.queue.submit([encoder.finish()]);
  }

  /**
   * A buffer that could not be allocated would spoil every later run, so a failure starts afresh.
   * @type {typeof guarded}
   */
  const attempt = work => guarded(work).catch(error => {
    release();
    throw error;
  });

  /**
   * @param {Inputs} inputs
   * @param {UniformValues} uniforms
   */
  async function run(inputs = {}, uniforms = {}) {
    const accepted = accept(inputs, uniforms);
    return attempt(async () => {
      // Each run has its own, so that runs may overlap.
      const staging = device.createBuffer({size: padded(result.bytes), usage: MAP_READ | COPY_DST});
      try {
        submit(program(accepted, staging));
        await staging.mapAsync(MAP_READ);
        const floats = new Float32Array(staging.getMappedRange(), 0, result.bytes / 4);
        return result.packed || result.dtype !== 'float32' ? elementsOf(result, 1, floats) : floats.slice();
      } finally {
        staging.destroy();
      }
    });
  }

  /**
   * @param {Inputs} inputs
   * @param {UniformValues} uniforms
   * @param {GPUBuffer} [output]
   */
  async function runToBuffer(inputs = {}, uniforms = {}, output = undefined) {
    const accepted = accept(inputs, uniforms);
    if (output !== undefined) {
      if (!isBuffer(output)) refuse('the output must be a GPUBuffer');
      checkedBuffer('the output', result, output);
      const alias = fed.find(tensor => accepted.sources.get(tensor) === output);
      if (alias) refuse(`the output cannot be the GPUBuffer that ${alias.input} is read from`);
    }
    let target = output;
    return attempt(async () => {
      target ??= device.createBuffer({size: 4 * sizeOf(result.shape), usage: STORAGE | COPY_SRC | COPY_DST});
      submit(program(accepted, target));
      return target;
    }).catch(error => {
      if (!output) target?.destroy();
      throw error;
    });
  }

  function dispose() {
    isDisposed = true;
    release();
    pipelines.clear();
  }

  return {outputShape: [...result.shape], run, runToBuffer, dispose};
}
