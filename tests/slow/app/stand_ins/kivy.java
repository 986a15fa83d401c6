// What the app uses of python-for-android's classes, as they are in the release that buildozer.spec names.

package org.kivy.android;
public class PythonActivity extends android.app.Activity {
    public static PythonActivity mActivity;
    protected void onCreate(android.os.Bundle state) { mActivity = this; }
}

package org.kivy.android;
import android.content.Intent;
public class PythonService extends android.app.Service {
    public static PythonService mService;
    protected int getServiceId() { return 1; }
    protected void doStartForeground(android.os.Bundle extras) {}
    public void onTaskRemoved(Intent root) { stopSelf(); }
    public int onStartCommand(Intent intent, int flags, int startId) {
        mService = this;
        doStartForeground(new android.os.Bundle());
        return START_NOT_STICKY;
    }
}

// The build generates this one from the spec's `services` and `android.service_class_name`.
package org.quoth.app;
import android.content.*;
public class ServiceListener extends ListeningService {
    public static void start(Context context, String argument) {
        context.startService(new Intent(context, ServiceListener.class));
    }
}
