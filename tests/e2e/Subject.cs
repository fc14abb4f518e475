// A program to record. It takes commands from its arguments and then from its input, and answers each with a line.
using System;
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;

[EventSource(Name = "Subject-Events")]
sealed class Events : EventSource
{
    public static readonly Events Log = new Events();
    public string Argument;

    [Event(1)]
    public void Step(int number, string label) => WriteEvent(1, number, label);

    protected override void OnEventCommand(EventCommandEventArgs command)
    {
        if (command.Arguments != null && command.Arguments.TryGetValue("key", out string value))
            Argument = value;
    }
}

static class Subject
{
    static long sink;
    static object kept;

    static int Main(string[] commands)
    {
        Events.Log.IsEnabled();
        foreach (string command in commands)
            Console.WriteLine(Obey(command.Split(' ')));
        for (string line; (line = Console.ReadLine()) != null && line != "return";)
            Console.WriteLine(Obey(line.Split(' ')));
        return 0;
    }

    static string Obey(string[] words)
    {
        int.TryParse(words.Last(), out int number);
        switch (words[0])
        {
            case "warm": Repeat(number, Warm); break;
            case "late": Repeat(number, Late); break;
            case "until": WorkUntil(words[1]); break;
            case "precompiled": Repeat(number, Precompiled); break;
            case "allocate": Repeat(number, () => kept = new byte[50000]); GC.Collect(); break;
            case "methods": kept = Enumerable.Range(0, number).Select(Emit).ToArray(); break;
            case "step": Events.Log.Step(number, "step"); break;
            case "flood": for (int i = 0; i < number; i++) Events.Log.Step(i, "flood"); break;
            case "load": kept = System.Reflection.Assembly.LoadFile(words[1]); break;
            case "enabled": return Events.Log.IsEnabled().ToString();
            case "argument": return Events.Log.Argument;
            case "ready": System.IO.File.WriteAllText("ready", Process.GetCurrentProcess().Id.ToString()); break;
            case "linger": AppDomain.CurrentDomain.ProcessExit += (sender, arguments) => Linger(number); break;
            case "graceful": OnSigterm(() => { Linger(number); Environment.Exit(0); }); break;
            case "patient": OnSigterm(() => { Linger(number); WorkUntil("finish"); Environment.Exit(0); }); break;
            case "fragile": OnSigterm(() => Environment.FailFast("asked to")); break;
            case "pipe": kept = Pipe(string.Join(' ', words.Skip(1))); break;
            case "drain": return Drain((Process)kept, words[1]);
            case "spawn": return Spawn();
            case "failfast": Environment.FailFast("asked to"); break;
            case "throw": throw new InvalidOperationException("asked to");
            case "exit": Environment.Exit(number); break;
        }
        return "done";
    }

    // By reflection, since .NET Core 3.1 lacks the class.
    static void OnSigterm(Action action)
    {
        Action<object> handler = context => action();
        var create = typeof(object).Assembly.GetType("System.Runtime.InteropServices.PosixSignalRegistration").GetMethod("Create");
        kept = create.Invoke(null, new[] { Enum.Parse(create.GetParameters()[0].ParameterType, "SIGTERM"), handler });
    }

    static void Linger(int milliseconds)
    {
        System.Threading.Thread.Sleep(milliseconds);
        Repeat(1000, Late);
        System.IO.File.WriteAllText("lingered", "");
    }

    static void WorkUntil(string file)
    {
        while (!System.IO.File.Exists(file))
            Repeat(20, Warm);
    }

    // A turn counts as 10 ms at most, so that a process that is held up still gets its samples.
    static void Repeat(int milliseconds, Action action)
    {
        for (long left = milliseconds * Stopwatch.Frequency / 1000; left > 0;)
        {
            long before = Stopwatch.GetTimestamp();
            action();
            left -= Math.Min(Stopwatch.GetTimestamp() - before, Stopwatch.Frequency / 100);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Warm() => sink += Enumerable.Range(0, 1000).Sum();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Late() => sink += Enumerable.Range(0, 300).Select(i => i.ToString()).Distinct().Count();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Precompiled() =>
        sink += Regex.Matches(System.Numerics.BigInteger.Pow(7, 2000).ToString(), "1[2-5]+").Count;

    static Action Emit(int number)
    {
        var method = new DynamicMethod("Generated" + number, null, null);
        method.GetILGenerator().Emit(OpCodes.Ret);
        var action = (Action)method.CreateDelegate(typeof(Action));
        action();
        return action;
    }

    static Process Pipe(string arguments) =>
        Process.Start(new ProcessStartInfo(Environment.GetEnvironmentVariable("PIPED"), arguments)
        {
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
        });

    static string Drain(Process writer, string path)
    {
        using (var file = System.IO.File.Create(path))
            writer.StandardOutput.BaseStream.CopyTo(file);
        writer.WaitForExit();
        return "writer " + writer.ExitCode;
    }

    static string Spawn()
    {
        var start = new ProcessStartInfo(Process.GetCurrentProcess().MainModule.FileName);
        start.ArgumentList.Add(typeof(Subject).Assembly.Location);
        start.ArgumentList.Add("exit 5");
        using (Process child = Process.Start(start))
        {
            child.WaitForExit();
            return "child " + child.ExitCode;
        }
    }
}
