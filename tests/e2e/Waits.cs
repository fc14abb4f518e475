// A program whose threads wait, for the kernel's sampler. It answers each command of its input with a line.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Waits
{
    const MethodImplOptions Own = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    static readonly object First = new object(), Second = new object();
    static readonly AutoResetEvent Ping = new AutoResetEvent(false), Pong = new AutoResetEvent(false);
    static readonly ManualResetEvent Never = new ManualResetEvent(false);
    static ulong sink;

    [DllImport("libc")] static extern int clock_gettime(int clock, long[] time);

    static void Main()
    {
        Start("Forgotten", WaitForEver);
        while (Console.ReadLine() is string line)
            Console.WriteLine(Run(line.Split(' ')));
    }

    static string Run(string[] words)
    {
        switch (words[0])
        {
            case "storm": return Storm(int.Parse(words[1]), int.Parse(words[2]));
            case "deadlock": Deadlock(); break;
            case "secret": KeepSecret(words[1]); break;
        }
        return "done";
    }

    static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    [MethodImpl(Own)]
    static void WaitForEver()
    {
        Never.WaitOne();
        sink++;
    }

    [MethodImpl(Own)]
    static void Spin(int count)
    {
        ulong x = sink;
        for (int i = 0; i < count; i++)
            x = (x ^ x >> 31) * 6364136223846793005 + 1;
        sink = x;
    }

    // Two threads take turns. The answer is the CPU time and the wall time of one, in nanoseconds, and that one
    // then waits for ever.
    static string Storm(int turns, int work)
    {
        string answer = null;
        var answered = new ManualResetEvent(false);
        Start("Server", () => Serve(turns, work));
        Start("Client", () =>
        {
            var watch = Stopwatch.StartNew();
            Ask(turns, work);
            var time = new long[2];
            clock_gettime(3, time);
            answer = $"{time[0] * 1_000_000_000 + time[1]} {watch.Elapsed.Ticks * 100}";
            answered.Set();
            WaitAfterStorm();
        });
        answered.WaitOne();
        return answer;
    }

    [MethodImpl(Own)]
    static void Serve(int turns, int work)
    {
        for (int i = 0; i < turns; i++)
        {
            Ping.WaitOne();
            Spin(work);
            Pong.Set();
        }
    }

    [MethodImpl(Own)]
    static void Ask(int turns, int work)
    {
        for (int i = 0; i < turns; i++)
        {
            Spin(work);
            Ping.Set();
            Pong.WaitOne();
        }
    }

    [MethodImpl(Own)]
    static void WaitAfterStorm()
    {
        Never.WaitOne();
        sink++;
    }

    static void Deadlock()
    {
        var both = new Barrier(2);
        Start("Left", () => TakeBoth(First, Second, both));
        Start("Right", () => TakeBoth(Second, First, both));
    }

    [MethodImpl(Own)]
    static void TakeBoth(object outer, object inner, Barrier both)
    {
        lock (outer)
        {
            both.SignalAndWait();
            lock (inner)
                sink++;
        }
    }

    [MethodImpl(Own)]
    static void KeepSecret(string text)
    {
        Span<byte> secret = stackalloc byte[text.Length];
        for (int i = 0; i < text.Length; i++)
            secret[i] = (byte)text[i];
        Spin(50_000_000);
        Thread.Sleep(50);
        sink += secret[0];
    }
}
