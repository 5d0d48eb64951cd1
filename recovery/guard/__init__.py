"""The core that every adapter shares: checkpoint, notice harm, pause, advise, check.

Hooks load `supervision` on every writing step, so what is needed only after harm is imported late.
"""
