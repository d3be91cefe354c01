"""Embeds texts and images. It needs the extra `models`, and is private: use embaudit.Encoder."""
