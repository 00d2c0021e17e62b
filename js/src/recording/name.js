/** Functions that stand between every kernel and its author, or that an engine gives no name. */
const PLUMBING = /compileAndRun|runWebGLProgram|^_?(runProgram|runKernel|kernelFunc|scopedRun|tidy|forward|map|forEach|reduce|eval|evaluate|anonymous)(Func)?$/i;
const DEEPEST_CALLER = 30;
const LONGEST = 60;

/**
 * A minifier's names have one or two letters.
 * @param {unknown} name
 */
const isTelling = name => typeof name === 'string' && name.length > 2 && name !== 'Object';

/** The nearest function with a name of its own that led to the launch. */
function caller() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = DEEPEST_CALLER;
  const frames = (new Error().stack ?? '').split('\n');
  Error.stackTraceLimit = limit;
  // V8 writes `at Class.method (place)`, and the others `method@place`.
  const nameIn = (/** @type {string} */ frame) => frame.match(/^\s*at (?:async |new )?(?:\S*\.)?([\w$#]+) [([]|^(?:async\*)?([\w$]+)[/<]*@/)?.slice(1).find(Boolean);
  const launch = frames.findIndex(frame => /compileAndRun|runWebGLProgram/.test(frame));
  return launch < 0 ? undefined : frames.slice(launch).map(nameIn).find(name => name && isTelling(name) && !PLUMBING.test(name));
}

/**
 * What to call the program that is being launched, as part of a file name.
 * @param {any} program
 * @param {string} [kernel] The registered kernel that is running.
 */
export function nameOf(program, kernel) {
  const own = [program.name, program.constructor?.name].find(isTelling);
  const parts = kernel && own?.includes(kernel) ? [own] : [kernel, own].filter(Boolean);
  const name = parts.join('-') || caller() || '';
  return name.replace(/[^\p{L}\p{N}_-]+/gu, '').slice(0, LONGEST) || 'kernel';
}
