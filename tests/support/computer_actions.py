"""Each action of each provider's computer-use tool, with every field, aimed at `event_page`."""

ANTHROPIC_ACTIONS = [
    ("screenshot", {}),
    ("zoom", {"region": [700, 300, 800, 500]}),
    ("mouse_move", {"coordinate": [250, 350]}),
    ("cursor_position", {}),
    ("left_mouse_down", {}),
    ("left_mouse_up", {}),
    ("left_click", {"coordinate": [300, 310], "text": "ctrl+shift"}),
    ("right_click", {"coordinate": None, "text": None}),
    ("middle_click", {"coordinate": [340, 330], "text": None}),
    ("double_click", {"coordinate": [360, 340], "text": None}),
    (
        "left_click_drag",
        {"start_coordinate": [200, 500], "coordinate": [600, 400], "text": "shift"},
    ),
    (
        "scroll",
        {"coordinate": [410, 420], "scroll_direction": "up", "scroll_amount": 1, "text": "ctrl"},
    ),
    ("hold_key", {"text": "F8", "duration": 0}),
    ("triple_click", {"coordinate": [950, 300], "text": None}),
    ("type", {"text": "typed???"}),
    ("key", {"text": "BackSpace", "repeat": 3}),
    ("wait", {"duration": 0}),
]
OPENAI_ACTIONS = [
    {"type": "screenshot"},
    {"type": "move", "x": 250, "y": 350, "keys": None},
    {"type": "double_click", "x": 360, "y": 340, "keys": ["SHIFT"]},
    {
        "type": "drag",
        "path": [{"x": 200, "y": 500}, {"x": 300, "y": 600}, {"x": 600, "y": 400}],
        "keys": ["CTRL"],
    },
    {"type": "scroll", "x": 410, "y": 420, "scroll_x": -30, "scroll_y": 100, "keys": None},
    {"type": "click", "x": 950, "y": 300, "button": "left", "keys": None},
    {"type": "type", "text": "typed too"},
    {"type": "keypress", "keys": ["CTRL", "BACKSPACE"]},
    {"type": "wait"},
]
