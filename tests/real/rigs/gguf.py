"""A 300 kB model that Ollama and llama.cpp load. It emits random letters and never stops."""
import math
import struct

U32, I32, F32, STRING, ARRAY = 4, 5, 6, 8, 9
WIDTH, HIDDEN, ALIGNMENT = 64, 128, 32
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "\u2581"]


def encode(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value.encode())) + value.encode()
    if kind == ARRAY:
        inner, items = value
        return struct.pack("<IQ", inner, len(items)) + b"".join(encode(inner, item) for item in items)
    return struct.pack({U32: "<I", I32: "<i", F32: "<f"}[kind], value)


def padded(data):
    return data + bytes(-len(data) % ALIGNMENT)


def keys(name):
    return [
        ("general.architecture", STRING, "llama"),
        ("general.name", STRING, name),
        ("general.file_type", U32, 0),
        ("llama.context_length", U32, 4096),
        ("llama.embedding_length", U32, WIDTH),
        ("llama.block_count", U32, 1),
        ("llama.feed_forward_length", U32, HIDDEN),
        ("llama.attention.head_count", U32, 4),
        ("llama.attention.head_count_kv", U32, 4),
        ("llama.attention.layer_norm_rms_epsilon", F32, 1e-5),
        ("tokenizer.ggml.model", STRING, "llama"),
        ("tokenizer.ggml.bos_token_id", U32, 1),
        ("tokenizer.ggml.eos_token_id", U32, 2),
        ("tokenizer.ggml.tokens", ARRAY, (STRING, TOKENS)),
        ("tokenizer.ggml.scores", ARRAY, (F32, [0] * len(TOKENS))),
        ("tokenizer.ggml.token_type", ARRAY, (I32, [2, 3, 3] + [6] * 256 + [1])),
    ]


def tensors():
    """Each tensor's name, its shape with the fastest dimension first, and the rows that hold ones."""
    letters = range(TOKENS.index("<0x61>"), TOKENS.index("<0x7A>") + 1)
    return [
        ("token_embd", (WIDTH, len(TOKENS)), range(len(TOKENS))),
        ("output", (WIDTH, len(TOKENS)), letters),
        *((name, (WIDTH,), [0]) for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm")),
        *((f"blk.0.attn_{part}", (WIDTH, WIDTH), []) for part in ("q", "k", "v", "output")),
        *((f"blk.0.ffn_{part}", (WIDTH, HIDDEN), []) for part in ("gate", "up")),
        ("blk.0.ffn_down", (HIDDEN, WIDTH), []),
    ]


def write_model(path):
    """The file's name goes into it, so that two models never share a blob."""
    head, data = b"GGUF" + struct.pack("<IQQ", 3, len(tensors()), len(keys(path.stem))), b""
    for key, kind, value in keys(path.stem):
        head += encode(STRING, key) + encode(U32, kind) + encode(kind, value)
    for name, shape, ones in tensors():
        head += encode(STRING, f"{name}.weight")
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, len(data))
        data += padded(b"".join(encode(F32, row in ones) * shape[0] for row in range(math.prod(shape[1:]))))
    path.write_bytes(padded(head) + data)
    return path
