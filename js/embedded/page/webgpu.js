// Pipelines, buffers and dispatches on a WebGPU device.
/// <reference types="@webgpu/types" />
import {fail} from '../gl.js';

/**
 * @typedef {{buffer: number, offset: number}} Part The offset is in bytes.
 * @typedef {{program: number, output: number, bindings: {binding: number, parts: Part[]}[],
 *   uniforms: {binding: number, words: number[]} | null, groups: [number, number]}} Dispatch
 */

/** A device gets the least that WebGPU promises, unless it asks for more. */
const RAISED_LIMITS = /** @type {const} */ ([
  'maxBufferSize', 'maxStorageBufferBindingSize', 'maxUniformBufferBindingSize', 'maxStorageBuffersPerShaderStage',
  'maxComputeWorkgroupsPerDimension',
]);
/** @type {GPUErrorFilter[]} In the order of blame: a buffer that could not be allocated is invalid wherever it is used. */
const ERROR_FILTERS = ['out-of-memory', 'internal', 'validation'];
/** A binding holds at least one element, which may be a vector. */
const LEAST_BYTES = 16;
/** A Chromium that has only just started may refuse an adapter or a device, and give one a moment later. */
const PAUSES_MS = [50, 150, 400];

export class WebGpuDevice {
  /** @type {import('./main.js').Timings} */
  timings = {compile: 0, link: 0, upload: 0, download: 0};
  /** @type {Map<number, {handle: GPUBuffer, bytes: number}>} */
  buffers = new Map();
  /** @type {Map<number, GPUComputePipeline>} */
  pipelines = new Map();
  /** @type {string | undefined} Why the device is of no more use, if that is known. */
  loss;

  static async open() {
    if (!isSecureContext) fail('a page served over plain HTTP has no WebGPU, unless its address is the loopback one', 'unavailable');
    if (!navigator.gpu) fail('this browser has no WebGPU', 'unavailable');
    for (const pause of PAUSES_MS) {
      const opened = await WebGpuDevice.request().catch(() => undefined);
      if (opened) return opened;
      await new Promise(resolve => setTimeout(resolve, pause));
    }
    return WebGpuDevice.request();
  }

  static async request() {
    const adapter = await navigator.gpu.requestAdapter({powerPreference: 'high-performance'}) ??
      fail('the browser gives no WebGPU adapter', 'unavailable');
    const requiredLimits = Object.fromEntries(RAISED_LIMITS.map(name => [name, adapter.limits[name]]));
    const device = await adapter.requestDevice({requiredLimits}).catch(error => fail(error.message, 'unavailable'));
    return new WebGpuDevice(adapter, device);
  }

  /**
   * @param {GPUAdapter & {info?: GPUAdapterInfo & {isFallbackAdapter?: boolean}}} adapter
   * @param {GPUDevice} device
   */
  constructor(adapter, device) {
    const {vendor = '', architecture, description, isFallbackAdapter = adapter.isFallbackAdapter} = adapter.info ?? {};
    this.adapter = adapter;
    this.device = device;
    this.vendor = vendor;
    this.renderer = description || [vendor, architecture].filter(Boolean).join(' ') || 'an unnamed adapter';
    this.isSoftware = isFallbackAdapter || /swiftshader|llvmpipe|software|basic render/i.test(this.renderer);
    device.lost.then(({message}) => this.loss = `the WebGPU device was lost${message && `: ${message}`}`);
    ERROR_FILTERS.forEach(filter => device.pushErrorScope(filter));
  }

  /** Finds out, after a failure. */
  async findLoss() {
    await this.wait().catch(() => undefined);
    return this.loss;
  }

  wait() {
    return this.device.queue.onSubmittedWorkDone();
  }

  /** The first error since the last call. */
  async takeError() {
    const errors = ERROR_FILTERS.map(() => this.device.popErrorScope()).reverse();
    ERROR_FILTERS.forEach(filter => this.device.pushErrorScope(filter));
    return (await Promise.all(errors)).find(Boolean);
  }

  /** Fails unless all work so far was done faithfully. */
  async check() {
    const error = await this.takeError();
    if (this.loss) fail(this.loss, 'lost');
    if (error) fail(error.message);
  }

  reset() {
    [...this.buffers.keys()].forEach(id => this.free(id));
    this.pipelines.clear();
    this.timings = {compile: 0, link: 0, upload: 0, download: 0};
    // The last run's errors are not the next one's.
    this.takeError().catch(() => undefined);
  }

  close() {
    this.device.destroy();
  }

  /** @param {{id: number, wgsl: string}} command */
  async build({id, wgsl}) {
    const started = performance.now();
    const module = this.device.createShaderModule({code: wgsl});
    try {
      this.pipelines.set(id, await this.device.createComputePipelineAsync({layout: 'auto', compute: {module, entryPoint: 'main'}}));
    } catch (error) {
      const errors = (await module.getCompilationInfo()).messages.filter(({type}) => type === 'error');
      const log = errors.map(({lineNum, linePos, message}) => `${lineNum}:${linePos}: ${message}`).join('\n') || String(error);
      fail(log, 'rejected', {part: 'wgsl', log});
    }
    this.timings.compile += performance.now() - started;
  }

  /** @param {number} bytes */
  createStorage(bytes) {
    const {STORAGE, COPY_SRC, COPY_DST} = GPUBufferUsage;
    return this.device.createBuffer({size: Math.max(bytes, LEAST_BYTES), usage: STORAGE | COPY_SRC | COPY_DST});
  }

  /**
   * @param {{id: number, floats: number}} command
   * @param {Float32Array | null} content
   */
  allocate({id, floats}, content) {
    const started = performance.now();
    this.free(id);
    const handle = this.createStorage(4 * floats);
    this.buffers.set(id, {handle, bytes: 4 * floats});
    if (!content) return;
    this.device.queue.writeBuffer(handle, 0, /** @type {Float32Array<ArrayBuffer>} */ (content));
    this.timings.upload += performance.now() - started;
  }

  /** @param {number} id */
  buffer(id) {
    return this.buffers.get(id) ?? fail(`there is no buffer ${id}`);
  }

  /** @param {number} id */
  free(id) {
    this.buffers.get(id)?.handle.destroy();
    this.buffers.delete(id);
  }

  /** @param {[number, number]} ids */
  swap([a, b]) {
    const [first, second] = [this.buffer(a), this.buffer(b)];
    this.buffers.set(a, second).set(b, first);
  }

  /**
   * A new buffer with a copy of each part.
   * @param {GPUCommandEncoder} encoder
   * @param {Part[]} parts
   */
  gather(encoder, parts) {
    const sources = parts.map(({buffer, offset}) => ({...this.buffer(buffer), offset}));
    const shared = this.createStorage(Math.max(...sources.map(({bytes, offset}) => offset + bytes)));
    for (const {handle, bytes, offset} of sources) encoder.copyBufferToBuffer(handle, 0, shared, offset, bytes);
    return shared;
  }

  /** @param {number[]} words */
  createUniforms(words) {
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    const buffer = this.device.createBuffer({size: LEAST_BYTES * Math.ceil(4 * words.length / LEAST_BYTES), usage});
    this.device.queue.writeBuffer(buffer, 0, new Uint32Array(words));
    return buffer;
  }

  /** @param {Dispatch} command */
  draw({program, output, bindings, uniforms, groups}) {
    const pipeline = this.pipelines.get(program) ?? fail(`there is no program ${program}`);
    const [encoder, target] = [this.device.createCommandEncoder(), this.buffer(output).handle];
    const [kept, temporary] = [new Map([[0, target]]), /** @type {Map<number, GPUBuffer>} */ (new Map())];
    for (const {binding, parts} of bindings) {
      if (parts.length === 1 && parts[0].offset === 0) kept.set(binding, this.buffer(parts[0].buffer).handle);
      else temporary.set(binding, this.gather(encoder, parts));
    }
    if (uniforms) temporary.set(uniforms.binding, this.createUniforms(uniforms.words));
    const entries = [...kept, ...temporary].map(([binding, buffer]) => ({binding, resource: {buffer}}));
    encoder.clearBuffer(target);
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, this.device.createBindGroup({layout: pipeline.getBindGroupLayout(0), entries}));
    pass.dispatchWorkgroups(...groups);
    pass.end();
    this.device.queue.submit([encoder.finish()]);
    // Work that has been submitted keeps them.
    temporary.forEach(buffer => buffer.destroy());
  }

  /** @param {number} id */
  async download(id) {
    const [{handle, bytes}, encoder] = [this.buffer(id), this.device.createCommandEncoder()];
    const staging = this.device.createBuffer({size: handle.size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST});
    encoder.copyBufferToBuffer(handle, 0, staging, 0, handle.size);
    this.device.queue.submit([encoder.finish()]);
    try {
      await staging.mapAsync(GPUMapMode.READ);
      return {floats: new Float32Array(staging.getMappedRange().slice(0, bytes))};
    } catch (error) {
      // An error scope knows the cause.
      await this.check();
      throw error;
    } finally {
      staging.destroy();
    }
  }

  async describe() {
    const {limits} = this.device;
    if (await this.findLoss()) fail('the WebGPU device was lost', 'lost');
    return {
      renderer: this.renderer,
      vendor: this.vendor,
      version: 'WebGPU',
      software: this.isSoftware,
      maxTextureSize: 0, maxSamplers: 0, maxUniformVectors: 0, maxVaryingVectors: 0,
      maxInt: 2 ** 31 - 1,
      compute: true,
      maxBuffers: limits.maxStorageBuffersPerShaderStage,
      maxBufferBytes: Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize),
      maxWorkgroups: limits.maxComputeWorkgroupsPerDimension,
      maxInvocations: limits.maxComputeInvocationsPerWorkgroup,
      extensions: [...this.adapter.features].sort(),
      floatRendering: true, halfFloatRendering: true, floatDownload: true, fences: true,
      cutsLoops: /llvmpipe/.test(this.renderer),
    };
  }
}
