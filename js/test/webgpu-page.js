// In the page: runs a built program with WebGPU, knowing only what its manifest says.
const device = await (await navigator.gpu.requestAdapter()).requestDevice();
const {STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ} = GPUBufferUsage;
const allocate = (size, usage = STORAGE | COPY_SRC | COPY_DST) => device.createBuffer({size, usage});

/** The place of each element, in row-major order, among a buffer's floats. */
function slotsOf({shape, packed}) {
  const [rows, columns] = [1, 1, ...shape].slice(-2);
  return Array.from({length: shape.reduce((a, b) => a * b, 1)}, (_, index) => {
    const [matrix, row, column] = [Math.floor(index / rows / columns), Math.floor(index / columns) % rows, index % columns];
    const block = (matrix * Math.ceil(rows / 2) + (row >> 1)) * Math.ceil(columns / 2) + (column >> 1);
    return packed ? 4 * block + 2 * (row % 2) + (column % 2) : index;
  });
}

function uniformBuffer({uniformBlock, uniforms}) {
  const bytes = new DataView(new ArrayBuffer(uniformBlock.bytes));
  for (const {type, offset, value} of uniforms) {
    // Each element of an array and each column of a matrix starts 16 bytes after the last.
    const lanes = Number(type.match(/\d$/)?.[0] ?? 1);
    const write = /^(float|vec|mat)/.test(type) ? 'setFloat32' : 'setInt32';
    value.forEach((number, at) => bytes[write](offset + 16 * Math.floor(at / lanes) + 4 * (at % lanes), Number(number), true));
  }
  const buffer = allocate(uniformBlock.bytes, UNIFORM | COPY_DST);
  device.queue.writeBuffer(buffer, 0, bytes.buffer);
  return buffer;
}

async function prepare(step, buffers) {
  const module = device.createShaderModule({code: await (await fetch(`/built/${encodeURIComponent(step.wgsl)}`)).text()});
  const pipeline = device.createComputePipeline({layout: 'auto', compute: {module, entryPoint: step.entryPoint}});
  return (instead = {}) => {
    const encoder = device.createCommandEncoder();
    const entries = step.bindings.map(({binding, parts}) => {
      if (!parts) return {binding, resource: {buffer: buffers[step.output]}};
      const sources = parts.map(({name, buffer, offset}) => [buffers[instead[name] ?? buffer], offset]);
      const buffer = allocate(Math.max(...sources.map(([source, offset]) => offset + source.size)));
      for (const [source, offset] of sources) encoder.copyBufferToBuffer(source, 0, buffer, offset, source.size);
      return {binding, resource: {buffer}};
    });
    if (step.uniformBlock) entries.push({binding: step.uniformBlock.binding, resource: {buffer: uniformBuffer(step)}});
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({layout: pipeline.getBindGroupLayout(0), entries}));
    pass.dispatchWorkgroups(...step.dispatch);
    pass.end();
    device.queue.submit([encoder.finish()]);
  };
}

export async function run({result, compute}, inputs) {
  device.pushErrorScope('validation');
  const buffers = Object.fromEntries(compute.buffers.map(({name, bytes}) => [name, allocate(bytes)]));
  for (const tensor of compute.buffers.filter(({input}) => input)) {
    const floats = new Float32Array(tensor.bytes / 4);
    slotsOf(tensor).forEach((slot, index) => floats[slot] = inputs[tensor.input][index]);
    device.queue.writeBuffer(buffers[tensor.name], 0, floats);
  }
  for (const step of compute.steps) {
    const {times = 1, feedback, spare, conversion} = step.repeat ?? {};
    const [dispatch, convert] = [await prepare(step, buffers), conversion && await prepare(conversion, buffers)];
    dispatch();
    for (let done = 1; done < times; done++) {
      if (convert) convert();
      else [buffers[spare], buffers[step.output]] = [buffers[step.output], buffers[spare]];
      dispatch({[feedback]: spare});
    }
  }
  const output = compute.buffers.find(({name}) => name === result);
  const [staging, encoder] = [allocate(output.bytes, MAP_READ | COPY_DST), device.createCommandEncoder()];
  encoder.copyBufferToBuffer(buffers[result], 0, staging, 0, output.bytes);
  device.queue.submit([encoder.finish()]);
  const error = await device.popErrorScope();
  if (error) throw new Error(error.message);
  await staging.mapAsync(GPUMapMode.READ);
  const floats = new Float32Array(staging.getMappedRange());
  const values = slotsOf(output).map(slot => floats[slot]);
  return output.dtype === 'float32' ? values : [...(output.dtype === 'bool' ? Uint8Array : Int32Array).from(values, Math.round)];
}
