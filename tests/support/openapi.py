# SPDX-License-Identifier: Apache-2.0
"""Holds a fake's exchanges against an OpenAPI 3.0 description."""

import json

from jsonschema import Draft4Validator

_PLACEHOLDERS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
# Some fields are required, and described nowhere.
_UNDESCRIBED = {"nullable": True}


class Description:
    def __init__(self, path):
        self._document = json.loads(path.read_bytes(), object_hook=_allow_null)
        self._validator = Draft4Validator(self._document)

    def complete(self, exchange):
        """The fake's reply, with a placeholder for each required field that it leaves out."""
        schema = self._reply_schema(exchange)
        return self._filled(exchange.reply, schema) if schema else exchange.reply

    def faults(self, exchange):
        """Everything in the request and the reply that the description does not allow."""
        operation = self._operation(exchange)
        if not operation:
            return [f"there is no {exchange.method} {exchange.path}"]
        faults = list(self._query_faults(exchange.query, operation))
        if exchange.body is not None:
            schema = self._json_schema(operation["requestBody"])
            faults += self._faults(exchange.body, exchange.body, schema)
        if str(exchange.status) not in operation["responses"]:
            faults.append(f"the status is never {exchange.status}")
        elif schema := self._reply_schema(exchange):
            faults += self._faults(exchange.reply, self.complete(exchange), schema)
        return [f"{exchange.method} {exchange.path}: {fault}" for fault in faults]

    def _query_faults(self, query, operation):
        parameters = map(self._resolve, operation.get("parameters", []))
        known = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
        for name, text in query.items():
            if name in known:
                value = int(text) if known[name].get("type") == "integer" else text
                yield from self._faults(value, value, known[name])
            else:
                yield f"there is no parameter {name}"

    def _faults(self, written, sent, schema):
        errors = self._validator.evolve(schema=schema).iter_errors(sent)
        invalid = [f"{error.json_path}: {error.message}" for error in errors]
        # A schema allows fields that it does not know, which would let a misspelt one pass.
        return invalid + [f"there is no field {name}" for name in self._unknown(written, schema)]

    def _unknown(self, value, schema):
        if isinstance(value, list):
            for item in value:
                yield from self._unknown(item, self._merged(schema).get("items", {}))
        elif isinstance(value, dict):
            properties = self._merged(schema)["properties"]
            for name, item in value.items():
                yield from self._unknown(item, properties[name]) if name in properties else [name]

    def _filled(self, value, schema):
        schema = self._merged(schema)
        if isinstance(value, list):
            return [self._filled(item, schema.get("items", {})) for item in value]
        if not isinstance(value, dict):
            return value
        properties = schema["properties"]
        missing = {
            name: self._placeholder(properties.get(name, _UNDESCRIBED))
            for name in schema["required"]
            if name not in value
        }
        return missing | {k: self._filled(v, properties.get(k, {})) for k, v in value.items()}

    def _placeholder(self, schema):
        schema = self._merged(schema)
        if schema.get("nullable") and "allOf" not in schema:
            return None
        if "enum" in schema:
            return schema["enum"][0]
        kind = schema.get("type", "object")
        return self._filled({}, schema) if kind == "object" else _PLACEHOLDERS[kind]

    def _merged(self, schema):
        """The schema with its first alternative folded in."""
        schema = {"properties": {}, "required": [], **self._resolve(schema)}
        alternatives = schema.get("oneOf") or schema.get("anyOf") or []
        for part in map(self._merged, [*schema.get("allOf", []), *alternatives[:1]]):
            properties = part["properties"] | schema["properties"]
            required = part["required"] + schema["required"]
            schema = {**part, **schema, "properties": properties, "required": required}
        return schema

    def _operation(self, exchange):
        return self._document["paths"].get(exchange.path, {}).get(exchange.method.lower())

    def _reply_schema(self, exchange):
        replies = (self._operation(exchange) or {}).get("responses", {})
        return self._json_schema(replies.get(str(exchange.status), {}))

    def _json_schema(self, message):
        return self._resolve(message).get("content", {}).get("application/json", {}).get("schema")

    def _resolve(self, node):
        if "$ref" not in node:
            return node
        target = self._document
        for key in node["$ref"].split("/")[1:]:
            target = target[key]
        return target


def _allow_null(node):
    """OpenAPI's `nullable`, as JSON Schema says it."""
    if node.get("nullable") is True:
        if isinstance(node.get("type"), str):
            node["type"] = [node["type"], "null"]
        if "enum" in node:
            node["enum"] = [*node["enum"], None]
    return node
