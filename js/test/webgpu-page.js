// In the page: what the tests of `--emit webgpu` share.
const {STORAGE, COPY_SRC, COPY_DST, MAP_READ} = GPUBufferUsage;

export const openDevice = async descriptor => (await navigator.gpu.requestAdapter()).requestDevice(descriptor);
export const device = await openDevice();

export const kernelOf = async (stem, on = device) => (await import(`/built/${encodeURIComponent(stem)}.webgpu.mjs`)).createKernel(on);
export const refusal = work => Promise.resolve().then(work).then(() => 'accepted', error => error.message);

export function upload(values, usage = STORAGE | COPY_SRC, on = device) {
  const buffer = on.createBuffer({size: 4 * values.length, usage, mappedAtCreation: true});
  new Float32Array(buffer.getMappedRange()).set(values);
  buffer.unmap();
  return buffer;
}

export async function download(buffer) {
  const [staging, encoder] = [device.createBuffer({size: buffer.size, usage: MAP_READ | COPY_DST}), device.createCommandEncoder()];
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const values = [...new Float32Array(staging.getMappedRange())];
  staging.destroy();
  return values;
}
