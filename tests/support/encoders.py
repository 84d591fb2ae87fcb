"""A teacher that needs no download."""


def write_tiny_encoder(folder, texts):
    """A BERT with seeded random weights, whose word pieces are the characters of `texts`."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set("".join(texts)))]
    BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        encoder = BertModel(BertConfig(vocab_size=len(pieces), **sizes))
    # Many published encoders are stored in bfloat16, which NumPy cannot hold.
    encoder.bfloat16().save_pretrained(folder)
    return str(folder)
