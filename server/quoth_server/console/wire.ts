// The gateway's JSON as types, read from the TypeScript SDK's stubs, so that tsc checks the pages against the contract.

type Stubs = typeof import("../../../sdk/typescript/src/gen/quoth/v1/admin_service_pb.js") &
  typeof import("../../../sdk/typescript/src/gen/quoth/v1/dynamics_service_pb.js") &
  typeof import("../../../sdk/typescript/src/gen/quoth/v1/job_service_pb.js") &
  typeof import("../../../sdk/typescript/src/gen/quoth/v1/knowledge_pb.js") &
  typeof import("../../../sdk/typescript/src/gen/quoth/v1/knowledge_service_pb.js") &
  typeof import("../../../sdk/typescript/src/gen/quoth/v1/memory_service_pb.js") &
  typeof import("../../../sdk/typescript/src/gen/quoth/v1/recall_pb.js") &
  typeof import("../../../sdk/typescript/src/gen/quoth/v1/record_pb.js") &
  typeof import("../../../sdk/typescript/src/gen/quoth/v1/webhook_service_pb.js");

type Snake<Name> = Name extends `${infer First}${infer Rest}`
  ? `${First extends Lowercase<First> ? First : `_${Lowercase<First>}`}${Snake<Rest>}`
  : "";

type Oneof = { case: string | undefined };
type Cases<M> = Extract<M[keyof M], { case: string }>;
type Fields<M> = {
  [K in keyof M as K extends `$${string}` ? never : M[K] extends Oneof ? never : Snake<K>]: Json<M[K]>;
} & { [C in Cases<M> as Snake<C["case"]>]?: C extends { value: infer V } ? Json<V> : never };

// A number that is not any number is an enum, which travels by name.
type Json<T> = T extends bigint | Uint8Array
  ? string
  : T extends number
    ? `${number}` extends `${T}`
      ? number
      : string
    : T extends (infer Item)[]
      ? Json<Item>[]
      : T extends { $typeName: string }
        ? Fields<T>
        : T extends object
          ? { [K in keyof T]: Json<T[K]> }
          : T;

type Shape<Schema> = Schema extends { $codegenv2: { a: infer M } } ? Json<M> : never;
type Sparse<T> = T extends unknown[] ? T : T extends object ? { [K in keyof T]?: Sparse<T[K]> } : T;
type MessageName = { [K in keyof Stubs]: K extends `${infer Name}Schema` ? Name : never }[keyof Stubs];
type ServiceName = Extract<keyof Stubs, `${string}Service`>;
type Methods<S extends ServiceName> = Capitalize<keyof Stubs[S]["method"] & string>;
type Half<M, Suffix extends string> = M extends `${string}/${infer Name}`
  ? Shape<Stubs[`${Name}${Suffix}Schema` & keyof Stubs]>
  : never;

declare global {
  type Wire<Name extends MessageName> = Shape<Stubs[`${Name}Schema` & keyof Stubs]>;
  type Part<Name extends MessageName> = Sparse<Wire<Name>>;
  type Method = { [S in ServiceName]: `${S}/${Methods<S>}` }[ServiceName];
  type Sent<M extends Method> = Sparse<Half<M, "Request">>;
  type Answer<M extends Method> = Half<M, "Response">;

  /** What an element may hold. A string is always text. */
  type Child = Node | string | false | null | undefined | Child[];
  type Params = Record<string, string>;
  /** What a page is drawn from. `signal` aborts when it is left. */
  type Visit = { scope: string; params: Params; signal: AbortSignal; reload: () => Promise<void> };
}

export {};
