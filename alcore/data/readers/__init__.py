"""The file formats. One that alcore exports has its writer beside its reader.

`sniffing` tells them apart, and `formats` calls them. A reader downloads nothing and computes no
features. It imports `_utils` and the files of `data`.
"""
