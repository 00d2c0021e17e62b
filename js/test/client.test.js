import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {test} from 'node:test';
import {setImmediate} from 'node:timers/promises';
import {GlcError, run, test as testProgram} from '../src/index.js';
import {setEnv, watchProcesses, wrapper} from './processes.js';

const constant = value => ({outputShape: [], userCode: `void main() { setOutput(${value}.0); }`});
const valueOf = async program => (await run(program, {gpu: 'reference'})).data[0];

test('one process serves all calls, and each gets its own reply', async context => {
  const started = watchProcesses(context);
  const values = Array.from({length: 20}, (_, at) => at);
  assert.deepEqual(await Promise.all(values.map(value => valueOf(constant(value)))), values);
  await assert.rejects(valueOf(constant('1.')), GlcError);
  const tested = await Promise.all(values.map(value => testProgram({...constant(value), reference: () => [value]})));
  assert.ok(tested.every(({ok}) => ok));
  assert.equal(started().length, 1);
});

test('a crash fails only the call in flight', async context => {
  const started = watchProcesses(context);
  await valueOf(constant(0));
  const slow = {outputShape: [512, 512], userCode: 'void main() { float s; for (int i = 0; i < 1000000; i++) s += sin(s + resultUV.x); setOutput(s); }'};
  const calls = [slow, constant(1), constant(2)].map(valueOf);
  await setImmediate();
  process.kill(started()[0], 'SIGKILL');
  await assert.rejects(calls[0], {name: 'GlcError', status: null, message: /SIGKILL/});
  assert.deepEqual([await calls[1], await calls[2], await valueOf(constant(3))], [1, 2, 3]);
});

test('a crash while a reference is computed fails that call', async context => {
  const started = watchProcesses(context);
  const reference = () => process.kill(started()[0], 'SIGKILL') && [1];
  await assert.rejects(testProgram({...constant(1), reference}), {status: null});
  assert.equal(await valueOf(constant(2)), 2);
});

test('a process that died while idle fails no call', async context => {
  const started = watchProcesses(context);
  await valueOf(constant(0));
  const [id] = started();
  // Node.js is blocked meanwhile, so it has not heard of the death.
  execFileSync('sh', ['-c', `kill -9 ${id}; while [ -n "$(ls /proc/${id}/task/*/fd 2>/dev/null | grep -x 0)" ]; do sleep 0.01; done`]);
  assert.equal(await valueOf(constant(1)), 1);
});

test('a reference may wait for other calls', async () => {
  const inner = {...constant(2), reference: async () => [await valueOf(constant(2))]};
  const outer = {...constant(1), reference: async () => [(await testProgram(inner)).ok]};
  assert.equal((await testProgram(outer)).ok, true);
});

test('a changed environment takes effect', async context => {
  await run(constant(1));
  setEnv(context, 'GLC_GPU', 'no such renderer');
  await assert.rejects(run(constant(1)), /no such renderer/);
});

test('a binary that is missing or fails at its start says so', async context => {
  setEnv(context, 'GLC_BINARY', wrapper('echo out of order >&2; exit 7'));
  await assert.rejects(run(constant(1)), /status 7[^]*out of order/);
  process.env.GLC_BINARY += '-absent';
  await assert.rejects(run(constant(1)), {code: 'ENOENT'});
});

test('Node.js stays for a pending call, and not for an idle process', () => {
  const script = `
    import {run} from '${new URL('../src/index.js', import.meta.url)}';
    const next = () => run(${JSON.stringify(constant(4))}, {gpu: 'reference'});
    next().then(next).then(({data}) => setImmediate(() => console.log(data[0], process.getActiveResourcesInfo().join())));`;
  assert.equal(execFileSync(process.execPath, ['--input-type=module', '--eval', script], {encoding: 'utf8'}).trim(), '4');
});
