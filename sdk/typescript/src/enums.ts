import type { DescEnum } from "@bufbuild/protobuf";

/** An enum value's name without its prefix. A value from a newer server reads as "unknown". */
export function nameOf<T extends string>(schema: DescEnum, number: number): T {
  return (schema.value[number]?.localName.toLowerCase() ?? "unknown") as T;
}
