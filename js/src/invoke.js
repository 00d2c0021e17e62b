import {launch} from './binary.js';
import {call} from './client.js';
import {isError} from './error.js';
import {answer} from './reference.js';
import {outcomeOf, requestFor, withScripts} from './request.js';

/** @import {Diagnostic} from './error.js' */

/**
 * @typedef {object} Command
 * @property {string[]} words
 * @property {string[]} options The names of those that it takes.
 * @property {number} [highestStatus] The highest exit status that is no failure.
 * @property {(diagnostic: Diagnostic) => boolean} [locates] Which are worth a second call, to find their file and line.
 */

/**
 * @param {Command} command
 * @param {any} program
 * @param {object} options
 */
export async function invoke({words, options: known, highestStatus = 0, locates = isError}, program, options) {
  const [request, glc] = [requestFor(words, program, options, known), launch()];
  const answers = request.message.hasReference && words[0] === 'test' ? answer.bind(null, program) : undefined;
  const reply = await call(glc, request, answers);
  // A timeout or a crash is not worth going through twice.
  const again = reply.message.status <= 1 && withScripts(request, reply.message.diagnostics.filter(locates));
  const located = again && await call(glc, again, answers);
  return outcomeOf(request, located && located.message.status === reply.message.status ? located : reply, highestStatus);
}
