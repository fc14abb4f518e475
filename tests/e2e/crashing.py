"""Starts Crash.cs, which ends or misbehaves as it is told to."""

from recording import Recording, build_program, dotnet

# Few events and no names, so that each recording is cheap.
LIGHT = ("--profile", "none", "--clrevents", "exception")
THROW_EVENT = "clr:Exception/Start"


class Crashing(Recording):
    @classmethod
    def build(cls, folder):
        return build_program("Crash", folder)

    def command(self, *words, version="10"):
        return [str(dotnet(version)), str(self.program), *words]

    def start(self, version="10", **options):
        target = self.spawn(self.command(version=version), **options)
        self.assertEqual(self.tell(target, "sleep 0"), "done")
        return target

    def attach(self, target, *words):
        """Returns once the file is there."""
        recorder = self.record("-p", target.pid, *words)
        self.eventually(recorder.trace.exists)
        return recorder

    def death(self, trace):
        info = self.info(trace)
        [process] = info["processes"]
        self.assertEqual(info["death"], process["death"])
        return {"ending": process["ending"], "exit_code": process["exit_code"], **(process["death"] or {})}

    def assert_death(self, trace, **expected):
        death = self.death(trace)
        self.assertEqual({key: death.get(key) for key in expected}, expected)
        return death
