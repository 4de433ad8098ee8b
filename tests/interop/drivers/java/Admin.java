import com.alibaba.fastjson.JSON;
import com.alibaba.fastjson.JSONArray;
import com.alibaba.fastjson.JSONObject;
import java.lang.reflect.Method;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.tools.admin.DefaultMQAdminExt;

/** The API behind mqadmin, the dashboard and the exporter. An operation names a method of it. */
final class Admin implements Driver.Client {
  private final DefaultMQAdminExt admin = new DefaultMQAdminExt();

  Admin(JSONObject request) throws MQClientException {
    admin.setInstanceName(request.getString("name"));
    admin.setNamesrvAddr(request.getString("nameserver"));
    admin.setVipChannelEnabled(request.getBooleanValue("vip"));
    admin.start();
  }

  @Override
  public Object call(String operation, JSONObject request) throws Exception {
    JSONArray given = request.getJSONArray("arguments");
    if (operation.equals("messageTrackDetail")) {
      // It takes a whole message, so here it is given a topic and an id.
      var message = admin.viewMessage(given.getString(0), given.getString(1));
      return JSON.toJSON(admin.messageTrackDetail(message));
    }
    Method method = only(operation, given.size());
    var arguments = new Object[given.size()];
    for (int i = 0; i < arguments.length; i++) {
      String text = JSON.toJSONString(given.get(i));
      arguments[i] = JSON.parseObject(text, method.getGenericParameterTypes()[i]);
    }
    // This turns the keys of maps into text, which RocketMQ's own encoding does not.
    return JSON.toJSON(method.invoke(admin, arguments));
  }

  @Override
  public void close() {
    admin.shutdown();
  }

  private static Method only(String name, int parameters) throws NoSuchMethodException {
    Method found = null;
    for (Method method : DefaultMQAdminExt.class.getMethods()) {
      if (method.getName().equals(name) && method.getParameterCount() == parameters) {
        if (found != null) {
          throw new NoSuchMethodException(name + " is ambiguous");
        }
        found = method;
      }
    }
    if (found == null) {
      throw new NoSuchMethodException(name);
    }
    return found;
  }
}
