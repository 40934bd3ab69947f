"""Every setting, declared once with its default, bounds and description."""

from pathlib import Path

from msgspec import field

from core.settings import PipelineSettings
from edge.settings.device import Camera, Clips, Mqtt, Storage, state_folder
from edge.settings.front_ends import HomeAssistant, Web
from edge.settings.refine import Refine


class Settings(PipelineSettings, frozen=True, kw_only=True):
    camera: Camera = field(default_factory=Camera)
    mqtt: Mqtt = field(default_factory=Mqtt)
    home_assistant: HomeAssistant = field(default_factory=HomeAssistant)
    web: Web = field(default_factory=Web)
    clips: Clips = field(default_factory=Clips)
    storage: Storage = field(default_factory=Storage)
    refine: Refine = field(default_factory=Refine)

    @property
    def state_folder(self) -> Path:
        return state_folder(self.camera, self.storage)
