// What a model must know before it replies: a conversation's context, and the standing instructions.

import { checkOptions, checkString, isPlainObject } from "./arguments.js";
import type { Message } from "./chat.js";
import { decodeInstruction } from "./convert/context.js";
import { DynamicsMethods } from "./dynamics.js";
import { MemoryService } from "./gen/quoth/v1/memory_service_pb.js";
import type { Connection } from "./transport/connection.js";
import { fetchContext } from "./transport/context.js";
import type { CallOptions, OneOrMany } from "./types/common.js";
import type { ContextOptions, DismissOptions, Instruction } from "./types/context.js";
import type { Pack } from "./types/recall.js";

const rpc = MemoryService.method;

/** The methods of a Scope that fetch a conversation's context, and list and dismiss standing instructions. */
export class ContextMethods extends DynamicsMethods {
  readonly #connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    super(connection, name);
    this.#connection = connection;
  }

  /**
   * Return what a model must know before it replies to a conversation, within `budget` tokens, 800 by default.
   *
   * That is the user's standing instructions and the pinned records, the constraints that the user's last message
   * could touch, and the quotes that bear on it. Small talk, or no message from the user, gets only the first two.
   */
  context(messages: OneOrMany<Message> = [], budget?: number, options: ContextOptions = {}): Promise<Pack> {
    return fetchContext(this.#connection, { scopes: [this.name], messages, budget, promptOnly: false }, options);
  }

  /** Return only the prompt of `context`: the memory block to show a model, or "" if there is nothing to show. */
  async prepareContext(
    messages: OneOrMany<Message> = [],
    budget?: number,
    options: ContextOptions = {},
  ): Promise<string> {
    const query = { scopes: [this.name], messages, budget, promptOnly: true };
    const { prompt } = await fetchContext(this.#connection, query, options);
    return prompt;
  }

  /** Return what `context` always gives: the standing instructions that hold, oldest first, and then the pins. */
  async instructions(options: CallOptions = {}): Promise<Instruction[]> {
    const response = await this.#connection.unary(rpc.listInstructions, { scope: this.name }, checkOptions(options));
    return response.instructions.map(decodeInstruction);
  }

  /**
   * Take a standing instruction out of every later context, or unpin a record. `undo: true` brings it back.
   *
   * The record stays, and can still be recalled. Throws NotFoundError if the id names nothing.
   */
  async dismissInstruction(instruction: string | Instruction, options: DismissOptions = {}): Promise<void> {
    const { undo } = checkOptions(options, "undo");
    const id = checkString(isPlainObject(instruction) ? instruction.id : instruction, "the instruction's id");
    await this.#connection.unary(rpc.dismissInstruction, { scope: this.name, id, undo }, options);
  }
}
