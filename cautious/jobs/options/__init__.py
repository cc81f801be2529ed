"""Each command's options, declared once: the command, the job and the flow are made from these.

`cautious --help` imports this folder, so it must import nothing heavy.
"""
