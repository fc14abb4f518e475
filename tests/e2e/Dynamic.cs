// Runs one dynamic method after another, each for 0.2 s, and frees it before the next is made.
using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

public static class Dynamic
{
    static Action anchor, last;

    // In steps, so that a process that is held up does not sleep through its samples.
    public static void Nap(int milliseconds)
    {
        for (int i = 0; i < milliseconds; i += 5)
            Thread.Sleep(5);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static Action Run(string name, int milliseconds)
    {
        var method = new DynamicMethod(name, null, null, typeof(Dynamic));
        var il = method.GetILGenerator();
        il.Emit(OpCodes.Ldc_I4, milliseconds);
        il.Emit(OpCodes.Call, typeof(Dynamic).GetMethod("Nap"));
        il.Emit(OpCodes.Call, typeof(GC).GetMethod("WaitForPendingFinalizers"));
        il.Emit(OpCodes.Ret);
        var action = method.CreateDelegate<Action>();
        action();
        return action;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunAndForget(string name) => Run(name, 200);

    static void Main()
    {
        anchor = Run("Anchor", 0); // keeps the code heap, so that its addresses are reused
        for (int i = 0; i < 5; i++)
        {
            RunAndForget("Step" + i);
            for (int round = 0; round < 4; round++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
        last = Run("Step5", 200);
    }
}
